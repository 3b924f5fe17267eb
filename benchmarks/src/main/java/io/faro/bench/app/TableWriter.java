package io.faro.bench.app;

import com.google.common.collect.Iterators;
import io.faro.harness.Replies;
import io.faro.harness.Suite;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Writes generated tables as Parquet. */
public final class TableWriter {
  /** Spark writes this file last, so a table without it is generated again. */
  public static final String DONE = "_SUCCESS";

  private static final long ROWS_PER_FILE = 400_000;
  private static final int TABLES_AT_ONCE = 4;

  private TableWriter() {}

  /**
   * The arguments are the suite, the folder, the scale, whether to partition by date, and tables
   * with commas between them. It replies with the percentage that is done.
   */
  public static void main(String[] args) throws IOException {
    List<String> names = List.of(args[4].split(",", -1));
    List<GeneratedTable> tables =
        GeneratedTable.all(Suite.valueOf(args[0]), Double.parseDouble(args[2])).stream()
            .filter(table -> names.contains(table.name()))
            .sorted(Comparator.comparingLong(GeneratedTable::size).reversed())
            .toList();
    try (SparkSession spark =
        SparkSession.builder().appName("faro-bench generator").getOrCreate()) {
      writeAll(spark, tables, args[1], Boolean.parseBoolean(args[3]));
    }
  }

  private static void writeAll(
      SparkSession spark, List<GeneratedTable> tables, String data, boolean partitioned) {
    long total = tables.stream().mapToLong(table -> 1 + table.size()).sum();
    AtomicLong done = new AtomicLong();
    ExecutorService threads = Executors.newFixedThreadPool(TABLES_AT_ONCE);
    try {
      tables.stream()
          .map(
              table ->
                  CompletableFuture.runAsync(
                      () -> {
                        writeIfMissing(spark, table, data + "/" + table.name(), partitioned);
                        Replies.send(100 * done.addAndGet(1 + table.size()) / total);
                      },
                      threads))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      threads.shutdownNow();
    }
  }

  private static void writeIfMissing(
      SparkSession spark, GeneratedTable table, String folder, boolean partitioned) {
    var marker = new org.apache.hadoop.fs.Path(folder, DONE);
    try {
      if (marker.getFileSystem(spark.sparkContext().hadoopConfiguration()).exists(marker)) {
        return;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    JavaRDD<Row> rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, table.chunks()).boxed().toList(), table.chunks())
            .flatMap(
                chunk ->
                    Iterators.transform(
                        table.rows(chunk), row -> RowFactory.create(row.toArray())));
    StructType text = new StructType();
    List<String> casts = new ArrayList<>();
    for (Map.Entry<String, String> column : table.columns().entrySet()) {
      text = text.add(column.getKey(), DataTypes.StringType);
      casts.add("cast(%1$s as %2$s) as %1$s".formatted(column.getKey(), column.getValue()));
    }
    Dataset<Row> typed = spark.createDataFrame(rows, text).selectExpr(casts.toArray(String[]::new));
    DataFrameWriter<Row> writer =
        table
            .date()
            .filter(date -> partitioned)
            .map(date -> typed.repartition(typed.col(date)).write().partitionBy(date))
            .orElseGet(typed::write);
    writer.mode(SaveMode.Overwrite).option("maxRecordsPerFile", ROWS_PER_FILE).parquet(folder);
  }
}
