package io.faro.tools.plans;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Follows a running query's plans and SQL metrics. It divides each stage's time among its
 * operators, by the rows that they have handled.
 */
public final class PlanCosts {
  /** A stage that takes over so many times what its rows explain spends the rest on other work. */
  private static final double MOST_SLOWNESS = 2.5;

  /**
   * What the plans have shown.
   *
   * @param shares of the tasks' time
   * @param tables a hash of the places from which the query reads
   */
  public record Result(Map<Work, Double> shares, Map<UnitOfWork, Long> units, int tables) {}

  private static final class Stage {
    final Map<Long, Long> rowsByCounter = new HashMap<>();
    boolean writesAShuffle;
    long tasks;
    long taskMs;
  }

  private final Map<Long, Operator> planByExecution = new HashMap<>();
  private final Set<Integer> tables = new HashSet<>();
  private final Map<Long, Long> rowsByCounter = new HashMap<>();
  private final Map<Long, Stage> stages = new HashMap<>();

  /** Adaptive execution sends a new one after each stage. */
  public void setPlan(long execution, JsonNode info) {
    Operator plan = Operator.of(info);
    planByExecution.put(execution, plan);
    List<Operator> nodes = new ArrayList<>(List.of(plan));
    for (int i = 0; i < nodes.size(); i++) {
      tables.add(nodes.get(i).location());
      nodes.addAll(nodes.get(i).children());
    }
  }

  /** Each partition of a stage must come only once. */
  public void addTask(long stageId, long taskMs, JsonNode accumulators) {
    Stage stage = stages.computeIfAbsent(stageId, id -> new Stage());
    stage.tasks++;
    stage.taskMs += taskMs;
    for (JsonNode metric : accumulators) {
      long rows = metric.path("Update").asLong();
      stage.writesAShuffle |= metric.path("Name").asText().equals(Operator.WRITTEN_ROWS);
      if (rows > 0 && Operator.COUNTERS.contains(metric.path("Name").asText())) {
        rowsByCounter.merge(metric.path("ID").asLong(), rows, Long::sum);
        stage.rowsByCounter.merge(metric.path("ID").asLong(), rows, Long::sum);
      }
    }
  }

  /** A join that has not {@code finished} has not shown which rows it drops. */
  public Result result(boolean finished) {
    NeededRows needed =
        new NeededRows(
            finished ? planByExecution.values() : List.of(), new RuleConditions(this::rowsOf));
    Charges charges = new Charges(planByExecution.values(), this::rowsOf);
    Map<Work, Double> shares = new EnumMap<>(Work.class);
    Map<UnitOfWork, Long> units = new EnumMap<>(UnitOfWork.class);
    double allMs = Math.max(1, stages.values().stream().mapToLong(stage -> stage.taskMs).sum());
    for (Stage stage : stages.values()) {
      Map<Work, Double> nanos = new EnumMap<>(Work.class);
      double explained = UnitOfWork.TASK.nanos * (double) stage.tasks;
      if (stage.writesAShuffle) {
        nanos.put(Work.MAP_TASKS, explained);
      }
      units.merge(UnitOfWork.TASK, stage.tasks, Long::sum);
      for (Map.Entry<Long, Long> rows : stage.rowsByCounter.entrySet()) {
        for (Charges.Charge charge : charges.of(rows.getKey())) {
          double count = charge.unitsPerRow() * rows.getValue().doubleValue();
          units.merge(charge.unit(), Math.round(count), Long::sum);
          explained += count * charge.unit().nanos;
          charge.split(count * charge.unit().nanos, needed.of(rows.getKey()), nanos);
        }
      }
      double sharePerNano =
          Math.min((double) stage.taskMs / explained, MOST_SLOWNESS / 1e6) / allMs;
      nanos.forEach((work, time) -> shares.merge(work, time * sharePerNano, Double::sum));
    }
    return new Result(shares, units, tables.hashCode());
  }

  private double rowsOf(Operator node) {
    return node.rowCounters(Operator.WRITTEN_ROWS).stream()
        .mapToDouble(id -> rowsByCounter.getOrDefault(id, 0L).doubleValue())
        .sum();
  }
}
