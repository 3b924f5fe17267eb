package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Costs;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;

/**
 * Tries a costly source on a few of its rows before it is read in full. The share of rows that its
 * conditions keep is only a guess, and a filter with nearly all keys is pure loss. The outcome
 * depends on the rows alone and not on time, so that it is the same in every run.
 */
final class Trials {
  private static final int TASKS = 4;
  private static final int ROWS_OF_A_TASK = 4096;

  /** The stake is a guess too, so the share at which a filter breaks even stays within these. */
  private static final double LEAST_LIMIT = 0.5;

  private static final double MOST_LIMIT = 0.9;

  private final Map<KeySource, Double> stakes = new HashMap<>();
  private final Set<KeySource> gainWithAllKeys = new HashSet<>();
  private final SourceEstimates estimates;

  Trials(List<Selection.Choice> choices, SourceEstimates estimates) {
    this.estimates = estimates;
    for (Selection.Choice choice : choices) {
      choice
          .source()
          .withRestrictions()
          .forEach(job -> stakes.merge(job, choice.stake(), Double::sum));
      if (choice.target().stream()
          .anyMatch(
              placement ->
                  estimates.passedWithAllKeys(choice.source(), placement.scan()) < LEAST_LIMIT)) {
        gainWithAllKeys.add(choice.source());
      }
    }
  }

  /** A subquery that is true if the source is not worth reading. Empty if it is just read. */
  Optional<Expression> of(KeySource source, Function<KeySource.Scan, List<Expression>> conditions) {
    double cost = estimates.cost(source);
    boolean hasCostlyConditions =
        source.nodes().stream().mapToDouble(estimates::costOfConditions).sum() > Costs.JOB;
    boolean gainsOnlyByItsRows =
        !gainWithAllKeys.contains(source)
            && source.scans().stream().allMatch(Trials::isJudgedByItsRows);
    if (!stakes.containsKey(source)
        || cost < 2 * Costs.JOB
        || !(hasCostlyConditions || gainsOnlyByItsRows)) {
      return Optional.empty();
    }
    // Each row of the sample comes as a 0, and once more as a 1 if it is kept.
    List<LogicalPlan> marks = new ArrayList<>();
    for (KeySource.Scan scan : source.scans()) {
      marks.add(marked(0, scan.node(), List.of()));
      marks.add(marked(1, scan.node(), conditions.apply(scan)));
    }
    LogicalPlan all = Nodes.union(marks);
    double limit = Math.max(LEAST_LIMIT, Math.min(MOST_LIMIT, 1 - cost / stakes.get(source)));
    Expression mean = new Average(Trees.output(all).get(0)).toAggregateExpression();
    return Optional.of(
        Nodes.aggregateSubquery(
            new GreaterThan(mean, Literal$.MODULE$.apply(limit / (1 + limit))),
            "keepsTooMany",
            all));
  }

  /** A scan without conditions has nothing to try, and one that skips files gains by that. */
  private static boolean isJudgedByItsRows(KeySource.Scan scan) {
    List<Expression> tested =
        Stream.concat(
                Sources.repeatableConditions(scan.node()).stream()
                    .filter(condition -> !(condition instanceof IsNotNull)),
                scan.restrictions().stream().flatMap(restriction -> restriction.keys().stream()))
            .toList();
    return !tested.isEmpty()
        && tested.stream().noneMatch(part -> Estimates.prunes(part, scan.node()));
  }

  /** The first rows of a few parts of a table, since it may be sorted. */
  private static LogicalPlan marked(int mark, PlanNode scan, List<Expression> conditions) {
    List<Attribute> columns =
        Trees.output(scan.plan).stream()
            .filter(
                column -> conditions.stream().anyMatch(each -> each.references().contains(column)))
            .toList();
    LogicalPlan sample =
        new LocalLimit(
            Literal$.MODULE$.apply(ROWS_OF_A_TASK),
            new Repartition(TASKS, false, Nodes.project(columns, scan.plan)));
    return Nodes.project(
        List.of(Nodes.alias(Literal$.MODULE$.apply(mark), "kept")),
        Nodes.filter(conditions, sample));
  }
}
