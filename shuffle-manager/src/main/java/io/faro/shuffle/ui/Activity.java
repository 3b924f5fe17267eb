package io.faro.shuffle.ui;

import com.fasterxml.jackson.annotation.JsonAnyGetter;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.faro.spark.ui.TabSection;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * All that the tab shows. A History Server's disk store keeps it as JSON, with each {@link
 * TabSection}'s figures under that section's stored name. Older Jacksons cannot do that for a
 * record.
 */
public final class Activity {
  /** The peak is that of its reports. */
  public record Executor(
      Map<String, Long> counters, long pinnedBytes, long peakPinnedBytes, long budgetBytes) {}

  /** {@code byExecutor} is empty once newer shuffles have needed the room. */
  public record Shuffle(Map<String, Long> counters, Map<String, Map<String, Long>> byExecutor) {}

  /** What the SQL rules have done. */
  public record Savings(long droppedRows, long hashJoins) {
    Savings plus(Savings other) {
      return new Savings(droppedRows + other.droppedRows, hashJoins + other.hashJoins);
    }
  }

  /**
   * What the SQL rules have decided for a query, in sentences.
   *
   * @param description Spark's, or empty
   */
  public record Verdicts(String description, List<String> acted, List<String> declined) {}

  private final Map<String, Long> totals;
  private final Map<String, Executor> executors;
  private final Map<Integer, Shuffle> shuffles;
  private final Map<String, Map<Integer, List<Long>>> sections = new HashMap<>();

  // A store that lacks some of these leaves them as they are here.
  @JsonProperty StatusEvent status = EarlierLogs.STATUS;
  @JsonProperty Map<Integer, OriginsEvent.Origin> originByShuffle = Map.of();
  @JsonProperty Map<Long, Savings> savingsByQuery = Map.of();
  @JsonProperty Map<Long, Verdicts> verdictsByQuery = Map.of();

  @JsonCreator
  Activity(
      @JsonProperty("totals") Map<String, Long> totals,
      @JsonProperty("executors") Map<String, Executor> executors,
      @JsonProperty("shuffles") Map<Integer, Shuffle> shuffles) {
    this.totals = totals;
    this.executors = executors;
    this.shuffles = shuffles;
  }

  @JsonAnySetter
  void addSection(String storedName, Map<Integer, List<Long>> figuresByStage) {
    sections.put(storedName, figuresByStage);
  }

  @JsonProperty
  Map<String, Long> totals() {
    return totals;
  }

  @JsonProperty
  Map<String, Executor> executors() {
    return executors;
  }

  @JsonProperty
  Map<Integer, Shuffle> shuffles() {
    return shuffles;
  }

  @JsonAnyGetter
  Map<String, Map<Integer, List<Long>>> sections() {
    return sections;
  }

  private List<Object> parts() {
    return Arrays.asList(
        totals,
        executors,
        shuffles,
        sections,
        status,
        originByShuffle,
        savingsByQuery,
        verdictsByQuery);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Activity that && parts().equals(that.parts());
  }

  @Override
  public int hashCode() {
    return parts().hashCode();
  }
}
