package io.faro.sql.joinfilter;

import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Costs;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.plan.PlanNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/** Guesses at what a filter's source keeps, and at what its job costs. */
final class SourceEstimates {
  private static final double COLLECTING_A_KEY = 0.1;
  private static final double TESTING_A_ROW = 0.02;

  /** A guess at what conditions keep may be too low by this factor. */
  private static final double MOST_ERROR = 4;

  /** Comet broadcasts the keys of a restriction, so its tables must be this small. */
  private static final double MOST_BROADCAST_ROWS = 1_000_000;

  /** These two are in Comet's shuffles and sorts of a row. */
  private static final double TESTING_A_ROW_NATIVELY = 0.08;

  private static final double READING_A_VALUE_NATIVELY = 0.1;

  final Estimates tables;
  final FilterForm form;
  private final Map<PlanNode, Double> keptByConditions = new HashMap<>();

  SourceEstimates(Estimates tables, FilterForm form) {
    this.tables = tables;
    this.form = form;
  }

  /** Those of a scan's conditions that its filter's job applies. */
  List<Expression> conditions(PlanNode scan) {
    return Sources.repeatableConditions(scan).stream()
        .filter(
            condition ->
                form == FilterForm.OWN
                    || !condition.containsPattern(TreePattern.PLAN_EXPRESSION())
                    || KeySubqueries.comparedWith(condition).isPresent())
        .toList();
  }

  boolean mayRestrict(KeySource source) {
    return form == FilterForm.OWN || (rows(source) > 0 && rows(source) <= MOST_BROADCAST_ROWS);
  }

  /** How many keys a filter must have room for. */
  double mostKeys(KeySource source) {
    return rows(source) * Math.min(1, MOST_ERROR * kept(source));
  }

  /** Faro's own filter pauses where it drops little. */
  double costOfTesting(PlanNode target) {
    return form == FilterForm.OWN ? 0 : TESTING_A_ROW_NATIVELY * tables.rowsAfterConditions(target);
  }

  /** A strict filter cannot pause. */
  double costOfTesting(Placement placement) {
    return form == FilterForm.OWN && placement.kind() == Placement.Kind.STRICT
        ? TESTING_A_ROW * tables.rowsAfterConditions(placement.scan())
        : costOfTesting(placement.scan());
  }

  /**
   * A native filter has no trial and cannot give up, so a large source's conditions are measured
   * before.
   */
  private double keptByConditions(PlanNode scan) {
    List<Expression> conditions = conditions(scan);
    double guess = Estimates.kept(scan, conditions);
    boolean isCostly =
        tables.rows(scan) > MOST_BROADCAST_ROWS || costOfConditions(scan) > Costs.JOB;
    return form == FilterForm.NATIVE
            && guess < 1
            && isCostly
            && conditions.stream()
                .noneMatch(
                    condition ->
                        !(condition instanceof IsNotNull) && Estimates.prunes(condition, scan))
        ? tables
            .sample(scan, List.of(conditions.stream().reduce(And::new).orElseThrow()))
            .map(sample -> Math.max(guess / MOST_ERROR, sample.share(0)))
            .orElse(guess)
        : guess;
  }

  double rows(KeySource source) {
    return source.nodes().stream().mapToDouble(tables::rows).sum();
  }

  /** The share of a source's distinct keys that are collected. */
  double kept(KeySource source) {
    double kept = 0;
    for (KeySource.Scan scan : source.scans()) {
      double share = keptByConditions.computeIfAbsent(scan.node(), this::keptByConditions);
      for (KeySource.Restriction restriction : scan.restrictions()) {
        share *= passed(restriction.source(), scan.node());
      }
      // A key is gone only if all of its rows are.
      kept = Math.max(kept, 1 - Math.pow(1 - share, tables.rowsPerKey(scan.node(), scan.keys())));
    }
    return kept;
  }

  /** The share of a scan's rows that a filter passes. */
  double passed(KeySource source, PlanNode target) {
    return kept(source) * passedWithAllKeys(source, target);
  }

  /** The same if the source's conditions kept every row. */
  double passedWithAllKeys(KeySource source, PlanNode target) {
    double relativeSize = rows(source) / Math.max(1, tables.rows(target));
    // A composite key is nearly unique, so a smaller table can match only part of a larger.
    double matched = source.scans().get(0).keys().size() > 1 ? Math.min(1, relativeSize) : 1;
    return Math.min(matched, relativeSize < 0.5 ? Costs.PASSED_BY_WHOLE_TABLE : 1);
  }

  /** Of one source's job, without those of its restrictions. */
  double cost(KeySource source) {
    double cost = Costs.JOB + COLLECTING_A_KEY * kept(source) * rows(source);
    for (KeySource.Scan scan : source.scans()) {
      // Comet shuffles so quickly that the columns of a condition count too.
      int columns =
          scan.keys().size()
              + scan.restrictions().size()
              + (form == FilterForm.OWN
                  ? 0
                  : Trees.columnsIn(
                          scan.node().plan,
                          conditions(scan.node()).stream()
                              .filter(condition -> !(condition instanceof IsNotNull))
                              .toList())
                      .size());
      cost +=
          (form == FilterForm.OWN ? Costs.READING_A_VALUE : READING_A_VALUE_NATIVELY)
              * columns
              * tables.rows(scan.node());
      cost += Costs.OPENING_A_FILE * files(scan);
      cost += costOfConditions(scan.node());
    }
    return cost;
  }

  double costOfConditions(PlanNode scan) {
    return Costs.ofConditions(scan, conditions(scan), tables);
  }

  private double files(KeySource.Scan scan) {
    double files = tables.files(scan.node(), conditions(scan.node()));
    for (KeySource.Restriction restriction : scan.restrictions()) {
      if (restriction.keys().stream().allMatch(key -> Estimates.prunes(key, scan.node()))) {
        files *= passed(restriction.source(), scan.node());
      }
    }
    return files;
  }
}
