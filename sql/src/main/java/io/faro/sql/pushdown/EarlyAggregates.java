package io.faro.sql.pushdown;

import static io.faro.sql.rule.Outcome.declined;

import io.faro.sql.compat.Trees;
import io.faro.sql.partial.PartialAggregate;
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
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Starts an aggregate below a join, so that the join shuffles groups and not rows.
 *
 * <pre>
 * Aggregate name: sum(price)         Aggregate name: sum(s)
 * +- Join on customer                +- Join on customer
 *    :- sales                    =>     :- Aggregate within tasks customer: s = sum(price)
 *    +- customers                       :  +- sales
 *                                       +- customers
 * </pre>
 *
 * A group that finds several partners is merged once for each, as its rows would have been.
 */
public final class EarlyAggregates extends NodeRule {
  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.JOIN();
  }

  @Override
  protected boolean matches(PlanNode node) {
    return node.plan instanceof Aggregate && Pushdown.followsAShuffleJoin(node.children.get(0));
  }

  @Override
  protected String subject(PlanNode node) {
    return "partial aggregate before the join of " + Names.tables(node);
  }

  @Override
  protected Outcome<LogicalPlan> rewrite(PlanNode node, List<PlanNode> twins, Planning planning) {
    Aggregate aggregate = (Aggregate) node.plan;
    List<AggregateExpression> calls = TwoSteps.callsOf(aggregate);
    Predicate<AggregateExpression> splits =
        call -> TwoSteps.of(call, planning.isNative()).isPresent();
    for (AggregateExpression call : calls) {
      if (!splits.test(call) && !TwoSteps.ignoresRepeats(call)) {
        return declined(TwoSteps.whyNot(call));
      }
    }
    if (!Trees.groupKeys(aggregate).stream().allMatch(Expressions::isPure)) {
      return declined("it groups by a UDF or a non-deterministic expression");
    }
    List<AggregateExpression> all = calls.stream().filter(splits).toList();
    Outcome<LogicalPlan> outcome = push(node, all, planning);
    // A minimum or a maximum needs no partial result, so it may be of another table's column.
    List<AggregateExpression> fewer =
        all.stream().filter(call -> !TwoSteps.ignoresRepeats(call)).toList();
    return outcome instanceof Outcome.Declined && fewer.size() < all.size()
        ? push(node, fewer, planning)
        : outcome;
  }

  private static Outcome<LogicalPlan> push(
      PlanNode node, List<AggregateExpression> split, Planning planning) {
    Aggregate aggregate = (Aggregate) node.plan;
    List<Expression> needed = new ArrayList<>(Trees.groupKeys(aggregate));
    TwoSteps.callsOf(aggregate).stream().filter(call -> !split.contains(call)).forEach(needed::add);
    return Pushdown.from(
        Descent.from(node.children.get(0), needed, split),
        planning,
        (input, partial, id) ->
            Optional.of(
                PartialAggregate.merging(
                    aggregate,
                    split,
                    IntStream.range(0, split.size())
                        .mapToObj(
                            i -> partial.merged(i, result -> PartialAggregate.in(input, result)))
                        .toList(),
                    input)));
  }
}
