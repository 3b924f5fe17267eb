package io.faro.sql;

import io.faro.sql.compat.Sessions;
import io.faro.sql.filter.InjectJoinFilters;
import io.faro.sql.plan.Guard;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Runs before each optimisation, and makes sure that {@link LogicalRules} run at its end.
 *
 * <p>Some writers optimise an optimised plan again. This rule takes the old filters out, because
 * Spark would read them as facts about the rows and copy them to other places.
 */
final class RestartRules extends Rule<LogicalPlan> {
  private final SparkSession session;

  RestartRules(SparkSession session) {
    this.session = session;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return Guard.orElse(
        plan,
        () -> {
          Sessions.optimizeLastWith(session, new LogicalRules(session.sparkContext()));
          return plan.containsPattern(TreePattern.SCALAR_SUBQUERY())
              ? InjectJoinFilters.undo(plan)
              : plan;
        });
  }
}
