package io.faro.sql.rollup;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Groups;
import io.faro.sql.partial.PartialAggregate;
import io.faro.sql.partial.Reduction;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.NodeRule;
import io.faro.sql.rule.Outcome;
import io.faro.sql.rule.Planning;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.builder.Builder;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Groups rows by all their keys before Spark copies each for every level of a rollup or a cube, or
 * for each of several distinct aggregates.
 *
 * <pre>
 * Aggregate a, b, level: sum(x)           Aggregate a, b, level: sum(s)
 * +- Expand (a, b), (a), ()           =>  +- Expand (a, b), (a), ()
 *    +- sales                                +- Aggregate within tasks a, b: s = sum(x)
 *                                               +- sales
 * </pre>
 */
public final class Rollups extends NodeRule {
  /**
   * What the added aggregate costs for each row and for each group, in rows that are expanded and
   * aggregated.
   */
  private static final double COST_OF_A_ROW = 1.5;

  private static final double COST_OF_A_GROUP = 2;

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.AGGREGATE();
  }

  @Override
  protected boolean matches(PlanNode node) {
    return node.plan instanceof Aggregate aggregate
        && aggregate.child() instanceof Expand
        && !(node.children.get(0).children.get(0).plan instanceof Aggregate);
  }

  @Override
  protected String subject(PlanNode node) {
    return "grouping of %s before its rows are expanded".formatted(Names.tables(node));
  }

  @Override
  protected Outcome<LogicalPlan> rewrite(PlanNode node, List<PlanNode> twins, Planning planning) {
    Aggregate aggregate = (Aggregate) node.plan;
    Copies copies = new Copies((Expand) aggregate.child());
    if (node.mustKeepRowPositions()
        || Stream.of(aggregate, aggregate.child())
            .anyMatch(
                plan -> Expressions.hasEffects(plan) || Expressions.dependsOnRowPositions(plan))) {
      return declined("a UDF, a sample or a non-deterministic expression would notice");
    }
    PartialAggregate partial = new PartialAggregate();
    List<AggregateExpression> split = new ArrayList<>();
    List<Expression> needed = new ArrayList<>(Trees.groupKeys(aggregate));
    for (AggregateExpression call : TwoSteps.callsOf(aggregate)) {
      Optional<TwoSteps> steps =
          copies.beforeExpanding(call).flatMap(below -> TwoSteps.of(below, planning.isNative()));
      if (steps.isPresent()) {
        partial.add(steps.get());
        split.add(call);
      } else if (TwoSteps.ignoresRepeats(call)) {
        needed.add(call);
      } else {
        return declined(TwoSteps.whyNot(call));
      }
    }
    List<Attribute> kept = Trees.columnsIn(aggregate.child(), needed);
    PlanNode input = node.children.get(0).children.get(0);
    List<Attribute> keys =
        Trees.columnsIn(input.plan, copies.of(kept).stream().flatMap(List::stream).toList());
    Optional<String> obstacle = PartialAggregate.whyNotBy(keys);
    if (obstacle.isPresent()) {
      return declined(obstacle.get());
    }
    double levels = Math.max(2, copies.count());
    Reduction reduction =
        Reduction.of(
            new Groups(input, keys, planning.estimates()),
            (levels + COST_OF_A_GROUP) / (levels - COST_OF_A_ROW),
            Double.POSITIVE_INFINITY,
            planning);
    if (!reduction.pays()) {
      return declined(reduction.reason());
    }
    Copies.Builder expanded = copies.new Builder(kept);
    List<Expression> merged =
        IntStream.range(0, split.size())
            .mapToObj(i -> partial.merged(i, result -> expanded.column(result, split.get(i))))
            .toList();
    return fired(
        PartialAggregate.merging(
            aggregate, split, merged, expanded.above(partial.withinTasks(keys, input.plan))),
        reduction.reason());
  }
}
