package io.faro.soak.shuffle.job;

import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * One operator over one input.
 *
 * @param coalesced how many tasks read all the partitions, or 0 for a task each
 * @param adaptive whether SQL uses adaptive execution
 */
record ShuffleQuery(
    JobOperator operator, JobRecords input, int partitions, int coalesced, boolean adaptive) {
  String answer(SparkSession spark) {
    return Digest.of(
        operator.isSql()
            ? SqlPlans.of(this, spark)
            : RddPlans.of(this, JavaSparkContext.fromSparkContext(spark.sparkContext())),
        operator.sorts(),
        operator.isSql() ? 0 : coalesced);
  }

  @Override
  public String toString() {
    return "%s%s, %s, %d partitions%s"
        .formatted(
            Labels.of(operator),
            adaptive ? " adaptive" : "",
            input,
            partitions,
            coalesced == 0 ? "" : " coalesced to " + coalesced);
  }
}
