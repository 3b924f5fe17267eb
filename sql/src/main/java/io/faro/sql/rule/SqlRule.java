package io.faro.sql.rule;

import io.faro.sql.plan.PlanNode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * The places in Spark's planning at which a rule can act, in the order in which a query passes
 * them. A rule has no state. Most rules need only {@link NodeRule}.
 */
public interface SqlRule {
  /** One of Spark's {@code TreePattern}s. A query without it is not shown to the rule. */
  scala.Enumeration.Value pattern();

  /** Before a plan is optimised once more, takes out what Spark must not see of the rule's work. */
  default LogicalPlan undo(LogicalPlan plan) {
    return plan;
  }

  /** Rewrites the whole query after Spark's own optimizer, if the rule is on. */
  LogicalPlan optimize(PlanNode query, Planning planning);

  /** Gives the rule's expressions their operators. It may see a plan several times. */
  default SparkPlan plan(SparkPlan plan) {
    return plan;
  }

  /** Changes a stage just before it runs, as far as {@link #optimize} has planned that. */
  default SparkPlan beforeStage(SparkPlan plan, Stage stage) {
    return plan;
  }
}
