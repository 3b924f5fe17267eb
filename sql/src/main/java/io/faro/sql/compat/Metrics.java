package io.faro.sql.compat;

import java.io.Serializable;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;

/**
 * An operator's two metrics, made on first use. They have a lock of their own, because Spark holds
 * the operator's while it waits for a subquery.
 */
public final class Metrics implements Serializable {
  private static final long serialVersionUID = 1;

  private scala.collection.immutable.@Nullable Map<String, SQLMetric> metrics;

  /** For an operator's field. */
  public Metrics() {}

  public synchronized scala.collection.immutable.Map<String, SQLMetric> of(
      SparkPlan operator,
      String firstKey,
      String firstLabel,
      String secondKey,
      String secondLabel) {
    if (metrics == null) {
      metrics =
          new scala.collection.immutable.Map.Map2<>(
              firstKey, SQLMetrics.createMetric(operator.sparkContext(), firstLabel),
              secondKey, SQLMetrics.createMetric(operator.sparkContext(), secondLabel));
    }
    return metrics;
  }
}
