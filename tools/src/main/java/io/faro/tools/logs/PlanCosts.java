package io.faro.tools.logs;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Follows a running query's plans and SQL metrics, to find what its sorts and joins cost. */
final class PlanCosts {
  private static final Pattern KEY_SOURCE =
      Pattern.compile(
          "(?i)Scan (parquet|orc|In-memory)|BatchScan (?!csv|json|text)|Range|InMemoryTableScan|LocalTableScan");

  /** The fields have the meaning of those in {@link Query}. */
  record Result(double sortSeconds, double droppedRowSeconds, boolean hasKeySource, int tables) {}

  private static final class Stage {
    final Map<Long, Long> shuffledRowsById = new HashMap<>();
    long taskMs;
  }

  private final Map<Long, Operator> planByExecution = new HashMap<>();
  private final Set<Integer> tables = new HashSet<>();
  private final Map<Long, Long> values = new HashMap<>();
  private final Map<Long, Stage> stages = new HashMap<>();
  private long sortMs;
  private boolean hasKeySource;

  /** Adaptive execution sends a new one after each stage. */
  void setPlan(long execution, JsonNode info) {
    Operator plan = Operator.of(info);
    planByExecution.put(execution, plan);
    plan.visit(
        node -> {
          tables.add(node.location());
          hasKeySource |= KEY_SOURCE.matcher(node.name()).lookingAt();
        });
  }

  void addTask(long stageId, long taskMs, JsonNode accumulators) {
    Stage stage = stages.computeIfAbsent(stageId, id -> new Stage());
    stage.taskMs += taskMs;
    for (JsonNode metric : accumulators) {
      String name = metric.path("Name").asText();
      long amount = metric.path("Update").asLong();
      if (amount > 0 && Operator.METRICS.contains(name)) {
        long id = metric.path("ID").asLong();
        values.merge(id, amount, Long::sum);
        if (name.equals(Operator.SORT_MS)) {
          sortMs += amount;
        } else if (!name.equals(Operator.OUTPUT_ROWS)) {
          stage.shuffledRowsById.merge(id, amount, Long::sum);
        }
      }
    }
  }

  /** A stage's time is spread evenly over the shuffled rows that it reads and writes. */
  Result result() {
    Map<Long, Double> droppedShares = JoinDrops.of(planByExecution.values(), values);
    double droppedMs = 0;
    for (Stage stage : stages.values()) {
      double all = 0;
      double dropped = 0;
      for (Map.Entry<Long, Long> rows : stage.shuffledRowsById.entrySet()) {
        all += rows.getValue().doubleValue();
        dropped += rows.getValue().doubleValue() * droppedShares.getOrDefault(rows.getKey(), 0.0);
      }
      droppedMs += (double) stage.taskMs * dropped / Math.max(1, all);
    }
    return new Result(
        (double) sortMs / 1e3,
        (double) Math.round(droppedMs) / 1e3,
        hasKeySource,
        tables.hashCode());
  }
}
