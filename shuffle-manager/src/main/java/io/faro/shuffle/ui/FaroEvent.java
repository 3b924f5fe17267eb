package io.faro.shuffle.ui;

import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * What some tasks have added. Event logs store this as JSON under the class's name, so the names of
 * the class and its fields must stay.
 */
public record FaroEvent(int format, List<Entry> entries) implements SparkListenerEvent {
  static final int FORMAT = 1;

  /**
   * One executor's part.
   *
   * @param shuffle the one that was read, or -1
   * @param counters those that are not 0, by their public names
   */
  public record Entry(
      String executor,
      int shuffle,
      Map<String, Long> counters,
      long pinnedBytes,
      long peakPinnedBytes,
      long budgetBytes) {}
}
