package io.faro.shuffle.ui;

import java.util.List;
import java.util.Map;

/** All that the tab shows. A History Server's disk store keeps it as JSON. */
public record Activity(
    Map<String, Long> totals,
    Map<String, Executor> executors,
    Map<Integer, Shuffle> shuffles,
    Map<Integer, List<Long>> expertLoadByStage) {
  /** The peak is that of its reports. */
  public record Executor(
      Map<String, Long> counters, long pinnedBytes, long peakPinnedBytes, long budgetBytes) {}

  /** {@code byExecutor} is empty once newer shuffles have needed the room. */
  public record Shuffle(Map<String, Long> counters, Map<String, Map<String, Long>> byExecutor) {}
}
