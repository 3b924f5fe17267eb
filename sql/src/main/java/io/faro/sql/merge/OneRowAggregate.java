package io.faro.sql.merge;

import io.faro.sql.compat.Trees;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.Listings;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import scala.Option;

/**
 * An aggregate to one row, taken apart into its tables, the conditions on each, and its functions.
 * All expressions read the scans' own columns.
 *
 * @param skeleton the scans and their joins, with nothing between them
 * @param conditions for each scan
 */
record OneRowAggregate(
    PlanNode node,
    LogicalPlan skeleton,
    List<PlanNode> scans,
    List<List<Expression>> conditions,
    List<AggregateExpression> calls) {
  static boolean isOne(PlanNode node) {
    return node.plan instanceof Aggregate && Trees.groupKeys(node.plan).isEmpty();
  }

  /**
   * Empty unless nothing but projections, conditions on single scans and inner broadcast joins lie
   * below it.
   */
  static Optional<OneRowAggregate> of(PlanNode node) {
    if (!isPlain(node.children.get(0))) {
      return Optional.empty();
    }
    PlanNode input = node.children.get(0);
    List<PlanNode> scans = node.scans().toList();
    List<List<Expression>> conditions =
        scans.stream()
            .map(
                scan ->
                    scan.ancestors()
                        .takeWhile(
                            above -> above.plan instanceof Filter || above.plan instanceof Project)
                        .filter(above -> above.plan instanceof Filter)
                        .flatMap(
                            above ->
                                Trees.conjuncts(onScans(((Filter) above.plan).condition(), above))
                                    .stream())
                        .toList())
            .toList();
    return Optional.of(
        new OneRowAggregate(
            node,
            skeletonOf(input),
            scans,
            conditions,
            TwoSteps.callsOf((Aggregate) node.plan).stream()
                .map(call -> (AggregateExpression) onScans(call, input))
                .toList()));
  }

  private static boolean isPlain(PlanNode node) {
    LogicalPlan plan = node.plan;
    return node.isScan()
        || ((plan instanceof Project
                || (plan instanceof Filter && node.scans().count() == 1)
                || (plan instanceof Join join
                    && join.joinType() instanceof Inner$
                    && !node.joinKeys().left().isEmpty()
                    && !node.isShuffleJoin()))
            && node.children.stream().allMatch(OneRowAggregate::isPlain)
            && Lineage.areSmall(
                Trees.output(plan).stream().map(column -> onScans(column, node)).toList()));
  }

  /** A value of a node's columns, without the aliases below it. */
  private static Expression onScans(Expression value, PlanNode node) {
    Expression result =
        node.plan instanceof Project project
            ? Lineage.withoutAliases(List.of(value), Trees.results(project)).get(0)
            : value;
    for (PlanNode child : node.children) {
      result = onScans(result, child);
    }
    return result;
  }

  private static LogicalPlan skeletonOf(PlanNode node) {
    if (node.plan instanceof Join join) {
      return new Join(
          skeletonOf(node.children.get(0)),
          skeletonOf(node.children.get(1)),
          join.joinType(),
          Option.apply(onScans(join.condition().get(), node)),
          join.hint());
    }
    return node.isScan() ? node.plan : skeletonOf(node.children.get(0));
  }

  /** What its distinct functions read. */
  List<Expression> distinctValues() {
    return calls.stream()
        .filter(AggregateExpression::isDistinct)
        .flatMap(call -> Trees.<Expression>children(call.aggregateFunction()).stream())
        .distinct()
        .toList();
  }

  /** Equal for aggregates that differ only in their conditions and functions. */
  List<Object> shape(Listings listings) {
    return List.of(
        skeleton.canonicalized(),
        listings.add(skeleton),
        Trees.positions(distinctValues(), skeleton));
  }

  /** The same on the columns of another's scans. */
  OneRowAggregate on(OneRowAggregate other) {
    UnaryOperator<List<Expression>> moved =
        values -> Lineage.substitute(values, Trees.output(skeleton), Trees.output(other.skeleton));
    return new OneRowAggregate(
        node,
        other.skeleton,
        other.scans,
        conditions.stream().map(moved).toList(),
        moved.apply(List.copyOf(calls)).stream().map(AggregateExpression.class::cast).toList());
  }

  /** Its conditions, its joins' conditions and its functions' arguments. */
  List<Expression> expressions() {
    List<Expression> all = new ArrayList<>();
    conditions.forEach(all::addAll);
    Trees.descendants(skeleton).stream()
        .filter(Join.class::isInstance)
        .forEach(join -> all.addAll(Trees.expressions(join)));
    for (AggregateExpression call : calls) {
      all.addAll(Trees.<Expression>children(call.aggregateFunction()));
      call.filter().foreach(all::add);
    }
    return all;
  }
}
