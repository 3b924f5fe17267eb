package io.faro.sql.filter;

import io.faro.sql.compat.Sessions;
import io.faro.sql.expression.MayJoin;
import io.faro.sql.plan.Guard;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Runs before each optimisation, and makes sure that {@link InjectJoinFilters} runs at its end.
 *
 * <p>Some writers optimise an optimised plan again. This rule takes the old filters out, because
 * Spark would read them as facts about the rows and copy them to other places.
 */
public final class RestartJoinFilters extends Rule<LogicalPlan> {
  private final SparkSession session;

  public RestartJoinFilters(SparkSession session) {
    this.session = session;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return Guard.orElse(
        plan,
        () -> {
          Sessions.optimizeLastWith(session, new InjectJoinFilters(session.sparkContext()));
          return plan.containsPattern(TreePattern.SCALAR_SUBQUERY())
              ? withoutJoinFilters(plan)
              : plan;
        });
  }

  private static LogicalPlan withoutJoinFilters(LogicalPlan plan) {
    PlanNode query = new PlanNode(plan, null);
    return query.all().stream().anyMatch(node -> isJoinFilter(node.plan))
        ? query.rebuild(
            (node, rebuilt) -> isJoinFilter(rebuilt) ? ((Filter) rebuilt).child() : rebuilt)
        : plan;
  }

  static boolean isJoinFilter(LogicalPlan plan) {
    return plan instanceof Filter filter && MayJoin.makesUp(filter.condition());
  }
}
