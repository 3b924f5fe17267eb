package io.faro.shuffle.ui;

import com.fasterxml.jackson.annotation.JsonAnyGetter;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.faro.spark.ui.TabSection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * All that the tab shows. A History Server's disk store keeps it as JSON, with each {@link
 * TabSection}'s figures under that section's stored name. Older Jacksons cannot do that for a
 * record.
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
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

  /** What the SQL rules have decided for a query, in sentences. */
  public record Verdicts(List<String> acted, List<String> declined) {}

  // A store that lacks some of these leaves them as they are here.
  @JsonProperty Map<String, Long> totals = Map.of();
  @JsonProperty Map<String, Executor> executors = Map.of();
  @JsonProperty Map<Integer, Shuffle> shuffles = Map.of();
  @JsonProperty Map<Long, String> descriptionByQuery = Map.of();
  @JsonProperty StatusEvent status = EarlierLogs.STATUS;
  @JsonProperty Map<Integer, OriginsEvent.Origin> originByShuffle = Map.of();
  @JsonProperty Map<Long, Savings> savingsByQuery = Map.of();
  @JsonProperty Map<Long, Verdicts> verdictsByQuery = Map.of();
  private final Map<String, Map<Integer, List<Long>>> sections = new HashMap<>();

  /** Spark's. It is empty for all but the latest queries. */
  String descriptionOf(long query) {
    return descriptionByQuery.getOrDefault(query, "");
  }

  @JsonAnySetter
  void addSection(String storedName, Map<Integer, List<Long>> figuresByStage) {
    sections.put(storedName, figuresByStage);
  }

  @JsonAnyGetter
  Map<String, Map<Integer, List<Long>>> sections() {
    return sections;
  }
}
