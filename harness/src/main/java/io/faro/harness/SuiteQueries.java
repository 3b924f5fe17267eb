package io.faro.harness;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.jspecify.annotations.Nullable;

/** Runs the queries of a {@link Suite} in one session. */
public final class SuiteQueries {
  private final SparkSession spark;
  private final Set<String> views = new HashSet<>();
  private @Nullable QueryExecution last;

  public SuiteQueries(SparkSession spark) {
    this.spark = spark;
  }

  /**
   * Opens the query's tables now, from the folders in {@code data}, and returns what is to be
   * timed.
   */
  public Supplier<String> prepare(Suite suite, String name, String data) throws IOException {
    List<String> words = suite.words(name);
    org.apache.hadoop.fs.Path folder = new org.apache.hadoop.fs.Path(data);
    for (FileStatus child :
        folder.getFileSystem(spark.sessionState().newHadoopConf()).listStatus(folder)) {
      String table = child.getPath().getName();
      if (words.contains(table) && views.add(table)) {
        spark.read().parquet(data + "/" + table).createOrReplaceTempView(table);
      }
    }
    String text = suite.text(name);
    return () -> {
      Dataset<Row> query = spark.sql(text);
      last = query.queryExecution();
      return switch (suite) {
        case TPCDS, TPCH -> Answers.digest(query.collectAsList());
        case OPERATORS -> Answers.digestInTasks(query);
        case ETL -> {
          query.write().mode(SaveMode.Overwrite).parquet(output(data));
          yield "";
        }
      };
    };
  }

  private String output(String data) {
    return data + "/written-by-" + spark.sparkContext().applicationId();
  }

  /** The answer of the step that has just written its files, which are then deleted. */
  public String takeWritten(String data) throws IOException {
    String answer = Answers.digestInTasks(spark.read().parquet(output(data)));
    org.apache.hadoop.fs.Path folder = new org.apache.hadoop.fs.Path(output(data));
    var unused = folder.getFileSystem(spark.sessionState().newHadoopConf()).delete(folder, true);
    return answer;
  }

  /** The query that ran last. */
  public QueryExecution last() {
    return requireNonNull(last);
  }
}
