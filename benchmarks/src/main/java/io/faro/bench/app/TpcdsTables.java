package io.faro.bench.app;

import io.faro.harness.Replies;
import io.trino.tpcds.Results;
import io.trino.tpcds.Scaling;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToLongFunction;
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

/** Writes the tables of Trino's TPC-DS generator as Parquet. */
public final class TpcdsTables {
  /** Spark writes this file last, so a table without it is generated again. */
  public static final String DONE = "_SUCCESS";

  /** The generator splits no table that has fewer. */
  private static final long UNITS_PER_CHUNK = 1_000_000;

  private static final long ROWS_PER_FILE = 400_000;
  private static final int ROWS_PER_ORDER = 12;
  private static final int TABLES_AT_ONCE = 4;

  /** The queries know these columns by other names than the generator does. */
  private static final Map<String, String> RENAMED =
      Map.of(
          "c_last_review_date_sk", "c_last_review_date", "p_response_targe", "p_response_target");

  private TpcdsTables() {}

  /**
   * The arguments are the folder, the scale, whether to partition by date, and tables with commas
   * between them. It replies with the percentage that is done.
   */
  public static void main(String[] args) throws IOException {
    try (SparkSession spark =
        SparkSession.builder().appName("faro-bench generator").getOrCreate()) {
      generate(spark, args[0], Double.parseDouble(args[1]), Boolean.parseBoolean(args[2]), args[3]);
    }
  }

  private static void generate(
      SparkSession spark, String data, double scale, boolean partitioned, String names) {
    Scaling scaling = new Scaling(scale);
    ToLongFunction<Table> work =
        table ->
            1
                + scaling.getRowCount(table.isChild() ? table.getParent() : table)
                    * (table.hasChild() || table.isChild() ? ROWS_PER_ORDER : 1);
    List<Table> tables =
        Arrays.stream(names.split(",", -1))
            .map(Table::getTable)
            .sorted(Comparator.comparingLong(work).reversed())
            .toList();
    long total = tables.stream().mapToLong(work).sum();
    AtomicLong done = new AtomicLong();
    ExecutorService threads = Executors.newFixedThreadPool(TABLES_AT_ONCE);
    try {
      tables.stream()
          .map(
              table ->
                  CompletableFuture.runAsync(
                      () -> {
                        writeIfMissing(
                            spark, table, data + "/" + table.getName(), scale, partitioned);
                        Replies.send(100 * done.addAndGet(work.applyAsLong(table)) / total);
                      },
                      threads))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      threads.shutdownNow();
    }
  }

  private static void writeIfMissing(
      SparkSession spark, Table table, String folder, double scale, boolean partitioned) {
    var marker = new org.apache.hadoop.fs.Path(folder, DONE);
    try {
      if (marker.getFileSystem(spark.sparkContext().hadoopConfiguration()).exists(marker)) {
        return;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    long units = new Scaling(scale).getRowCount(table.isChild() ? table.getParent() : table);
    int chunks = (int) Math.max(1, units / UNITS_PER_CHUNK);
    JavaRDD<Row> rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, chunks).boxed().toList(), chunks)
            .flatMap(chunk -> rows(table, scale, chunks, chunk));
    StructType text = new StructType();
    List<String> casts = new ArrayList<>();
    for (Column column : table.getColumns()) {
      text = text.add(column.getName(), DataTypes.StringType);
      String name = RENAMED.getOrDefault(column.getName(), column.getName());
      casts.add("cast(%s as %s) as %s".formatted(column.getName(), sqlType(column), name));
    }
    Dataset<Row> typed = spark.createDataFrame(rows, text).selectExpr(casts.toArray(String[]::new));
    // A fact table's first column is its date.
    String date = table.getColumns()[0].getName();
    DataFrameWriter<Row> writer =
        partitioned && date.endsWith("_date_sk") && table != Table.DATE_DIM
            ? typed.repartition(typed.col(date)).write().partitionBy(date)
            : typed.write();
    writer.mode(SaveMode.Overwrite).option("maxRecordsPerFile", ROWS_PER_FILE).parquet(folder);
  }

  private static Iterator<Row> rows(Table table, double scale, int chunks, int chunk) {
    Session whole = Session.getDefaultSession().withScale(scale).withTable(table);
    Results part =
        Results.constructResults(table, whole.withParallelism(chunks).withChunkNumber(chunk));
    return com.google.common.collect.Iterators.transform(
        part.iterator(), both -> RowFactory.create(both.get(0).toArray()));
  }

  /** As in Spark's own TPC-DS schema, surrogate keys are ints and only order numbers are longs. */
  private static String sqlType(Column column) {
    ColumnType type = column.getType();
    return switch (type.getBase()) {
      case IDENTIFIER -> column.getName().endsWith("_number") ? "bigint" : "int";
      case INTEGER -> "int";
      case DATE -> "date";
      case DECIMAL ->
          "decimal(%s,%s)"
              .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
      case VARCHAR, CHAR, TIME -> "string";
    };
  }
}
