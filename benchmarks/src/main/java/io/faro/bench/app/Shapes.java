package io.faro.bench.app;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** The shuffle benchmark's workloads. Each answer depends on every record and on its partition. */
public final class Shapes {
  public static final List<String> NAMES = List.of("repartition", "tiny", "terasort", "pagerank");

  private static final int COLUMNS = 12;

  private Shapes() {}

  static String run(SparkSession spark, String name, double scale) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    return switch (name) {
      case "repartition" -> repartition(spark, (long) (10_000_000 * scale), 16, 200);
      case "tiny" -> repartition(spark, (long) (2_000_000 * scale), 500, 1000);
      case "terasort" -> TeraSort.run(context, (long) (10_000_000 * scale));
      case "pagerank" -> PageRank.run(context, Math.max(2, (long) (250_000 * scale)));
      default -> throw new IllegalArgumentException("There is no workload " + name);
    };
  }

  /**
   * Rows of 104 bytes. A third of the columns are random; the others are small, as keys and counts
   * are.
   */
  private static String repartition(SparkSession spark, long rows, int maps, int reducers) {
    String[] columns = new String[COLUMNS];
    Arrays.setAll(
        columns,
        i ->
            (i == 0 ? "id" : i % 3 == 2 ? "xxhash64(id, " + i + ")" : "id % " + (100 * i * i + 1))
                + " as c"
                + i);
    return spark
        .range(0, rows, 1, maps)
        .selectExpr(columns)
        .repartition(reducers, functions.col("c0"))
        .selectExpr("xxhash64(spark_partition_id(), *) as hash")
        .selectExpr("count(*)", "bit_xor(hash)")
        .collectAsList()
        .toString();
  }
}
