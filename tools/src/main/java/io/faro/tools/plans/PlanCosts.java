package io.faro.tools.plans;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/**
 * Follows a running query's plans and SQL metrics. Scans time themselves. It divides the rest of
 * each stage's time among its operators, by the rows that they have handled.
 */
public final class PlanCosts {
  /** A stage that takes over so many times what its rows explain spends the rest on other work. */
  private static final double MOST_SLOWNESS = 2.5;

  /** Planning and starting the jobs of a query's filters. */
  private static final double FILTER_JOBS_MS = 1000;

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
    double scanMs;
  }

  /** The metrics in which Spark and Comet time their scans, with their units in milliseconds. */
  private static final Map<String, Double> SCAN_TIMES =
      Map.of(
          "scan time",
          1.0,
          "Total elapsed wall clock time for scanning + record batch decompression / decoding",
          1e-6);

  private final Map<Long, Operator> planByExecution = new HashMap<>();
  private final Set<Integer> tables = new HashSet<>();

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
      stage.scanMs +=
          Math.max(0, (double) rows * SCAN_TIMES.getOrDefault(metric.path("Name").asText(), 0.0));
      stage.writesAShuffle |= metric.path("Name").asText().equals(Operator.WRITTEN_ROWS);
      if (rows > 0 && Operator.COUNTERS.contains(metric.path("Name").asText())) {
        stage.rowsByCounter.merge(metric.path("ID").asLong(), rows, Long::sum);
      }
    }
  }

  /** A join that has not {@code finished} has not shown which rows it drops. */
  public Result result(boolean finished) {
    ToDoubleFunction<Operator> rows = rowsOfOperators();
    NeededRows needed =
        new NeededRows(finished ? planByExecution.values() : List.of(), new RuleConditions(rows));
    Charges charges = new Charges(planByExecution.values(), rows);
    Map<Work, Double> shares = new EnumMap<>(Work.class);
    Map<UnitOfWork, Long> units = new EnumMap<>(UnitOfWork.class);
    double allMs = Math.max(1, stages.values().stream().mapToLong(stage -> stage.taskMs).sum());
    stages.values().forEach(stage -> divide(stage, charges, needed, shares, units));
    shares.merge(Work.SECOND_SCANS, needed.hasFilters() ? FILTER_JOBS_MS : 0, Double::sum);
    shares.replaceAll((work, ms) -> Math.min(1, ms / allMs));
    return new Result(shares, units, tables.hashCode());
  }

  private static void divide(
      Stage stage,
      Charges charges,
      NeededRows needed,
      Map<Work, Double> ms,
      Map<UnitOfWork, Long> allUnits) {
    Map<UnitOfWork, Long> units = new EnumMap<>(Map.of(UnitOfWork.TASK, stage.tasks));
    stage.rowsByCounter.forEach(
        (counter, rows) ->
            charges
                .of(counter)
                .forEach(
                    charge ->
                        units.merge(
                            charge.unit(),
                            Math.round(charge.unitsPerRow() * rows.doubleValue()),
                            Long::sum)));
    double explained =
        units.entrySet().stream()
            .mapToDouble(each -> each.getKey().nanos * each.getValue().doubleValue())
            .sum();
    double scanMs = Math.min((double) stage.taskMs, stage.scanMs);
    double msPerNano = Math.min(((double) stage.taskMs - scanMs) / explained, MOST_SLOWNESS / 1e6);
    double scanMsPerValue =
        scanMs / (double) Math.max(1, units.getOrDefault(UnitOfWork.SCANNED_VALUE, 0L));
    double setUpMs = msPerNano * UnitOfWork.TASK.nanos * (double) stage.tasks;
    ms.merge(Work.MAP_TASKS, stage.writesAShuffle ? setUpMs : 0, Double::sum);
    stage.rowsByCounter.forEach(
        (counter, rows) -> {
          for (Charges.Charge charge : charges.of(counter)) {
            boolean isScan = charge.unit() == UnitOfWork.SCANNED_VALUE;
            double time =
                charge.unitsPerRow()
                    * rows.doubleValue()
                    * (msPerNano * charge.unit().nanos + (isScan ? scanMsPerValue : 0));
            ms.merge(
                Work.SECOND_SCANS, isScan && needed.isReadAgain(counter) ? time : 0, Double::sum);
            charge.split(time, needed.of(counter), ms);
          }
        });
    units.put(UnitOfWork.TIMED_SCAN, Math.round(scanMs));
    units.forEach((unit, count) -> allUnits.merge(unit, count, Long::sum));
  }

  private ToDoubleFunction<Operator> rowsOfOperators() {
    Map<Long, Long> all = new HashMap<>();
    stages
        .values()
        .forEach(
            stage -> stage.rowsByCounter.forEach((id, rows) -> all.merge(id, rows, Long::sum)));
    return node ->
        node.rowCounters(Operator.WRITTEN_ROWS).stream()
            .mapToDouble(id -> all.getOrDefault(id, 0L).doubleValue())
            .sum();
  }
}
