package io.faro.soak.shuffle.job;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** The SQL operators, over a key {@code k}, a value {@code v} and a unique {@code id}. */
final class SqlPlans {
  private SqlPlans() {}

  /** The hashes of each row's key and of the whole row. */
  static JavaPairRDD<Long, Long> of(ShuffleQuery query, SparkSession spark) {
    spark.conf().set("spark.sql.adaptive.enabled", query.adaptive());
    spark.conf().set("spark.sql.shuffle.partitions", query.partitions());
    Dataset<Row> rows = table(query.input(), spark);
    Dataset<Row> result =
        switch (query.operator()) {
          case SQL_REPARTITION -> rows.repartition(col("id"));
          case SQL_MERGE_JOIN ->
              query.input().seed() % 2 == 0
                  ? join(rows, query.input(), "merge")
                  : joinUnderTheRules(rows, query.input());
          case SQL_HASH_JOIN -> join(rows, query.input(), "shuffle_hash");
          case SQL_WINDOW ->
              rows.selectExpr(
                  "*",
                  "row_number() over (partition by k order by id) as place",
                  "lag(id) over (partition by k order by id) as previous");
          case SQL_AGGREGATE ->
              rows.groupBy("k")
                  .agg(
                      expr("count(v) as present"),
                      expr("bit_xor(xxhash64(id, v)) as hashes"),
                      // A buffer of varying size takes Spark from its hash table to its sorter.
                      expr((query.input().seed() % 2 == 0 ? "max(v)" : "max(id)") + " as most"));
          case SQL_SORT -> rows.sort("k");
          default -> throw new IllegalArgumentException(query.operator() + " is no SQL operator");
        };
    return (query.coalesced() == 0 ? result : result.coalesce(query.coalesced()))
        .selectExpr("xxhash64(k)", "xxhash64(*)")
        .queryExecution()
        .toRdd()
        .toJavaRDD()
        .mapToPair(row -> new Tuple2<>(row.getLong(0), row.getLong(1)));
  }

  /** A merge join. Faro drops a third of the rows early, and sorts the others itself. */
  private static Dataset<Row> joinUnderTheRules(Dataset<Row> left, JobRecords input) {
    SparkSession spark = left.sparkSession();
    spark.conf().set("spark.faro.sql.joinFilters", "always");
    Dataset<Row> right = table(input, spark).selectExpr("id as same", "v as copy");
    return left.join(right, col("id").equalTo(col("same")))
        .join(
            spark.range(0, 3000).where("id % 3 > 0").toDF("wanted"),
            expr("id % 3000 = wanted"),
            "left_semi");
  }

  /** The right side has each key once, so that skew does not square the result. */
  private static Dataset<Row> join(Dataset<Row> left, JobRecords input, String strategy) {
    Dataset<Row> right =
        table(input.otherSide(), left.sparkSession())
            .groupBy(col("k").as("other"))
            .agg(expr("max(id) as latest"));
    return left.join(right.hint(strategy), col("k").equalTo(col("other")), "left_outer");
  }

  private static Dataset<Row> table(JobRecords input, SparkSession spark) {
    DataType keyType =
        switch (input.keys().type()) {
          case LONGS -> DataTypes.LongType;
          case DOUBLES -> DataTypes.DoubleType;
          default -> DataTypes.StringType;
        };
    boolean asText = keyType.equals(DataTypes.StringType);
    return spark.createDataFrame(
        input
            .rdd(JavaSparkContext.fromSparkContext(spark.sparkContext()))
            .zipWithUniqueId()
            .map(
                numbered -> {
                  Object key = numbered._1()._1();
                  return RowFactory.create(
                      asText && key != null ? key.toString() : key,
                      numbered._1()._2(),
                      numbered._2());
                }),
        new StructType()
            .add("k", keyType)
            .add("v", DataTypes.BinaryType)
            .add("id", DataTypes.LongType));
  }
}
