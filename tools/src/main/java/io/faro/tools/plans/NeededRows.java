package io.faro.tools.plans;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Estimates which share of each operator's rows would be left with Faro's filters and early
 * aggregates. A join that gives few rows needed no more than that many of each input.
 */
final class NeededRows {
  /** Shares of some rows. Only those that filters leave are grouped. */
  record Left(double byFilters, double byGrouping) {
    static final Left ALL = new Left(1, 1);
  }

  /** Filters and early aggregates pass these on their way to a scan. */
  private static final Pattern PASSED =
      Pattern.compile(
          "(WholeStageCodegen|InputAdapter|Project|Filter|Sort|Union|ColumnarToRow|AQEShuffleRead|\\w*Exchange|\\w*QueryStage)\\b");

  private static final Pattern READS_ALL = Pattern.compile("Sort|\\w*Exchange|\\w*Aggregate");

  /** A filter that passes more gives up. */
  private static final double MOST_PASSED = 0.9;

  private final RuleConditions rules;
  private final Map<Long, Left> byCounter = new HashMap<>();

  /** The accumulators of the scans that a filter would repeat for its keys. */
  private final Set<Long> readAgain = new HashSet<>();

  NeededRows(Iterable<Operator> plans, RuleConditions rules) {
    this.rules = rules;
    plans.forEach(plan -> descend(plan, Left.ALL, null, false));
  }

  /** For the rows that an accumulator counts. */
  Left of(long counter) {
    return byCounter.getOrDefault(counter, Left.ALL);
  }

  boolean hasFilters() {
    return !readAgain.isEmpty();
  }

  boolean isReadAgain(long counter) {
    return readAgain.contains(counter);
  }

  /**
   * @param aggregate the one that these rows are on their way to
   * @param stopsEarly under a limit, a join's few rows do not show that it drops any
   */
  private void descend(Operator node, Left left, @Nullable Operator aggregate, boolean stopsEarly) {
    // A reused shuffle must keep what any of its readers needs.
    for (long id : node.counters().values()) {
      byCounter.merge(
          id,
          left,
          (a, b) ->
              new Left(Math.max(a.byFilters, b.byFilters), Math.max(a.byGrouping, b.byGrouping)));
    }
    boolean inputsStopEarly =
        (node.name().endsWith("Limit") && !node.name().startsWith("Window"))
            || (stopsEarly && !READS_ALL.matcher(node.name()).matches());
    boolean isJoin = !node.joinType().isEmpty() && node.inputs().size() == 2;
    boolean isPassed = PASSED.matcher(node.name()).lookingAt();
    int inputs = node.inputs().size();
    List<Operator> children = node.children();
    for (int i = 0; i < children.size(); i++) {
      if (i >= inputs || stopsEarly) {
        descend(children.get(i), Left.ALL, null, i < inputs && inputsStopEarly);
      } else if (isJoin) {
        descend(children.get(i), ofSide(node, i, left, aggregate), aggregate, false);
      } else if (node.isAggregate() || node.name().startsWith("Window")) {
        // A filter passes these by their keys.
        descend(
            children.get(i),
            new Left(left.byFilters, 1),
            node.isAggregate() ? node : null,
            inputsStopEarly);
      } else {
        descend(
            children.get(i),
            isPassed ? left : Left.ALL,
            isPassed ? aggregate : null,
            inputsStopEarly);
      }
    }
  }

  private Left ofSide(Operator join, int side, Left ofJoin, @Nullable Operator aggregate) {
    String type = join.joinType();
    double ratio =
        (rules.rows().applyAsDouble(join) + 1)
            / (rules.rows().applyAsDouble(join.inputs().get(side)) + 1);
    double byFilters;
    if (mayDrop(type, side == 0)) {
      // With a further condition, few joined rows do not show that keys are missing.
      boolean isFiltered =
          ratio < MOST_PASSED && !join.hasJoinCondition() && rules.getsAFilter(join, side);
      if (isFiltered) {
        join.inputs()
            .get(1 - side)
            .scans()
            .forEach(scan -> readAgain.addAll(scan.counters().values()));
      }
      byFilters = Math.min(1, ofJoin.byFilters * (ratio >= 1 || isFiltered ? ratio : 1));
    } else {
      byFilters =
          !type.equals("FullOuter") && (side == 0 || type.equals("RightOuter"))
              ? ofJoin.byFilters
              : 1;
    }
    return new Left(
        byFilters,
        aggregate == null || !type.equals("Inner")
            ? 1
            : rules.leftByGrouping(aggregate, join, side));
  }

  /** Whether the join's output bounds how many rows of this side it needed. */
  private static boolean mayDrop(String joinType, boolean isLeft) {
    return switch (joinType) {
      case "LeftOuter" -> !isLeft;
      case "RightOuter" -> isLeft;
      case "LeftAnti", "ExistenceJoin", "FullOuter" -> false;
      default -> true;
    };
  }
}
