package io.faro.tools.plans;

import io.faro.sql.estimate.Groups;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** The work that each counted row stands for. */
final class Charges {
  /**
   * One operator's work on the rows of one accumulator.
   *
   * @param work null where Faro does it no faster
   */
  record Charge(UnitOfWork unit, double unitsPerRow, @Nullable Work work) {
    /** Adds its time to the kinds of work. */
    void split(double time, NeededRows.Left left, Map<Work, Double> times) {
      boolean readsATable = unit == UnitOfWork.SCANNED_VALUE || unit == UnitOfWork.CONVERTED;
      double kept = readsATable ? time : time * left.byFilters();
      double ungrouped =
          work == Work.SHUFFLE || work == Work.SORTS ? kept * left.byGrouping() : kept;
      times.merge(Work.DROPPED_ROWS, time - kept, Double::sum);
      times.merge(Work.GROUPED_ROWS, kept - ungrouped, Double::sum);
      if (work != null) {
        times.merge(work, ungrouped, Double::sum);
      }
    }
  }

  private record TotalsScan(Operator scan, Operator total) {}

  private final ToDoubleFunction<Operator> rows;
  private final Map<Long, List<Charge>> byCounter = new HashMap<>();

  /** A reused shuffle or subquery stands in the plan several times, with the same accumulators. */
  private final Map<Long, Integer> appearances = new HashMap<>();

  /** The first scan of each table that only feeds a total. */
  private final Map<Integer, TotalsScan> firstOfTotals = new HashMap<>();

  Charges(Iterable<Operator> plans, ToDoubleFunction<Operator> rows) {
    this.rows = rows;
    plans.forEach(plan -> visit(plan, null));
  }

  List<Charge> of(long counter) {
    int times = appearances.getOrDefault(counter, 1);
    return byCounter.getOrDefault(counter, List.of()).stream()
        .map(charge -> new Charge(charge.unit, charge.unitsPerRow / times, charge.work))
        .toList();
  }

  /**
   * {@code total} is the aggregate without keys that takes the rows, if no join has shuffled them
   * by then.
   */
  private void visit(Operator node, @Nullable Operator total) {
    node.counters().values().forEach(id -> appearances.merge(id, 1, Integer::sum));
    charge(node, total);
    Operator below = total;
    if (node.isAggregate() && !RuleConditions.hasKeys(node)) {
      below = node;
    } else if (total != null
        && (node.isShuffle() || node.isAggregate())
        && !total.text().contains("(distinct ")) {
      below = null;
    }
    int inputs = node.inputs().size();
    for (int i = 0; i < node.children().size(); i++) {
      visit(node.children().get(i), i < inputs ? below : null);
    }
  }

  private void charge(Operator node, @Nullable Operator total) {
    String name = node.name();
    if (node.isScan()) {
      boolean isParsed = name.matches("(?i)\\w*Scan (csv|json|xml|text|JDBC|hive).*");
      add(
          node.rowCounters(Operator.READ_ROWS),
          new Charge(
              isParsed ? UnitOfWork.CONVERTED : UnitOfWork.SCANNED_VALUE,
              node.width(),
              isRepeated(node, total) ? Work.REPEATED_SCANS : null));
    } else if (node.isShuffle()) {
      add(
          node.counters().values().stream()
              .filter(id -> !id.equals(node.counters().get(Operator.OUTPUT_ROWS)))
              .toList(),
          new Charge(UnitOfWork.SHUFFLED_ROW, 1, Work.SHUFFLE));
    } else if (name.contains("Join")) {
      addForInputs(
          node,
          UnitOfWork.JOINED_ROW,
          node.scans().anyMatch(scan -> isRepeated(scan, total)) ? Work.REPEATED_SCANS : null);
    } else if (name.equals("Sort")) {
      addIfReplaced(node, UnitOfWork.SORTED_ROW, Work.SORTS);
    } else if (node.isAggregate() && RuleConditions.hasKeys(node)) {
      addIfReplaced(node, UnitOfWork.AGGREGATED_ROW, Work.AGGREGATES);
    } else if (name.equals("Window")) {
      addIfReplaced(node, UnitOfWork.WINDOW_ROW, Work.WINDOWS);
    } else if (name.matches("WriteFiles|AppendData|Overwrite\\w*|Execute SaveInto\\w*")) {
      addForInputs(node, UnitOfWork.CONVERTED, null);
    }
    if (RuleConditions.runsUsersCode(node)) {
      addForInputs(node, UnitOfWork.ROW_IN_USERS_CODE, null);
    }
  }

  private boolean isRepeated(Operator scan, @Nullable Operator total) {
    if (total == null || scan.location() == 0 || rows.applyAsDouble(scan) < Groups.LEAST_ROWS) {
      return false;
    }
    TotalsScan first =
        firstOfTotals.computeIfAbsent(scan.location(), table -> new TotalsScan(scan, total));
    return !first.total.counters().equals(total.counters())
        && RuleConditions.areMerged(scan, first.scan);
  }

  private void addIfReplaced(Operator node, UnitOfWork unit, Work work) {
    addForInputs(node, unit, RuleConditions.isReplaced(node) ? work : null);
  }

  private void addForInputs(Operator node, UnitOfWork unit, @Nullable Work work) {
    node.inputs()
        .forEach(input -> add(input.rowCounters(Operator.READ_ROWS), new Charge(unit, 1, work)));
  }

  private void add(List<Long> counters, Charge charge) {
    counters.forEach(id -> byCounter.computeIfAbsent(id, unused -> new ArrayList<>()).add(charge));
  }
}
