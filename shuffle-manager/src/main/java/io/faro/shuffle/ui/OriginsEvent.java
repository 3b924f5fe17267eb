package io.faro.shuffle.ui;

import java.util.List;
import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * Where some shuffles come from, which Spark's own log leaves out. Event logs store this as JSON
 * under the class's name, so the names of the class and its fields must stay.
 */
public record OriginsEvent(List<Origin> origins) implements SparkListenerEvent {
  /** The stage that writes a shuffle, and the id of its SQL execution. */
  public record Origin(int shuffle, int stage, long query) {}
}
