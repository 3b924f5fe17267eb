package io.faro.sql.compat;

import java.io.Serializable;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;

/**
 * An operator's metrics, made on first use. They have a lock of their own, because Spark holds the
 * operator's while it waits for a subquery.
 */
public final class Metrics implements Serializable {
  /** These two are shown as sizes. */
  public static final String PEAK_MEMORY = "peakMemory";

  public static final String SPILL_SIZE = "spillSize";

  private static final long serialVersionUID = 1;

  private final TreeMap<String, String> labels;
  private scala.collection.immutable.HashMap<String, SQLMetric> metrics =
      new scala.collection.immutable.HashMap<>();

  /** The map has each metric's label by its key. */
  public Metrics(Map<String, String> labels) {
    this.labels = new TreeMap<>(labels);
  }

  public synchronized scala.collection.immutable.Map<String, SQLMetric> of(SparkPlan operator) {
    if (metrics.isEmpty()) {
      labels.forEach(
          (key, label) ->
              metrics =
                  metrics.updated(
                      key,
                      key.equals(PEAK_MEMORY) || key.equals(SPILL_SIZE)
                          ? SQLMetrics.createSizeMetric(operator.sparkContext(), label, -1)
                          : SQLMetrics.createMetric(operator.sparkContext(), label)));
    }
    return metrics;
  }
}
