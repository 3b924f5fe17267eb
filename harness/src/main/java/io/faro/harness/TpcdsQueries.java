package io.faro.harness;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.jspecify.annotations.Nullable;

/** The TPC-DS queries, in the wording of Spark's own tests. */
public final class TpcdsQueries {
  private static final Set<Integer> IN_TWO_PARTS = Set.of(14, 23, 24, 39);

  public static final List<String> NAMES =
      IntStream.rangeClosed(1, 99)
          .boxed()
          .flatMap(n -> IN_TWO_PARTS.contains(n) ? Stream.of(n + "a", n + "b") : Stream.of(n))
          .map(number -> "q" + number)
          .toList();

  private final SparkSession spark;
  private final Set<String> views = new HashSet<>();
  private @Nullable QueryExecution last;

  public TpcdsQueries(SparkSession spark) {
    this.spark = spark;
  }

  static String text(String name) {
    if (!NAMES.contains(name)) {
      throw new IllegalArgumentException(
          "There is no query '"
              + name
              + "'; the names are q1 to q99, with a and b for q14, q23, q24 and q39");
    }
    try (InputStream in =
        requireNonNull(TpcdsQueries.class.getResourceAsStream("/tpcds/" + name + ".sql"))) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The words of a query, among which are the names of its tables. */
  public static List<String> words(String name) {
    return List.of(text(name).toLowerCase(Locale.ROOT).split("\\W+", -1));
  }

  /**
   * Opens the query's tables now, from the folders in {@code data}, and returns what is to be
   * timed.
   */
  public Supplier<String> prepare(String name, String data) throws IOException {
    List<String> words = words(name);
    org.apache.hadoop.fs.Path folder = new org.apache.hadoop.fs.Path(data);
    for (FileStatus child :
        folder.getFileSystem(spark.sessionState().newHadoopConf()).listStatus(folder)) {
      String table = child.getPath().getName();
      if (words.contains(table) && views.add(table)) {
        spark.read().parquet(data + "/" + table).createOrReplaceTempView(table);
      }
    }
    String text = text(name);
    return () -> {
      Dataset<Row> query = spark.sql(text);
      last = query.queryExecution();
      return Answers.digest(query.collectAsList());
    };
  }

  /** The query that ran last. */
  public QueryExecution last() {
    return requireNonNull(last);
  }
}
