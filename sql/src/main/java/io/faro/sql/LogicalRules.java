package io.faro.sql;

import io.faro.sql.conf.SqlRule;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.explain.Decisions;
import io.faro.sql.filter.InjectJoinFilters;
import io.faro.sql.join.AllowHashJoins;
import io.faro.sql.plan.Guard;
import io.faro.sql.plan.PlanNode;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * The rules' work on the whole query. It runs after Spark's own rules, which have turned subqueries
 * into joins and added their filters.
 */
final class LogicalRules extends Rule<LogicalPlan> {
  private final SparkContext context;

  LogicalRules(SparkContext context) {
    this.context = context;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // A subquery is optimised by itself first, but its twins are seen only from the whole query.
    if (plan instanceof Subquery
        || plan.isStreaming()
        || !plan.containsPattern(TreePattern.JOIN())) {
      return plan;
    }
    // Outside the guard, because a wrong setting is the user's to see.
    var unused = SqlSettings.get(conf(), SqlSettings.MAX_FILTER_SIZE);
    long rulesOn = Stream.of(SqlRule.values()).filter(rule -> rule.isOn(conf())).count();
    return rulesOn == 0 ? plan : Guard.orElse(plan, () -> rewrite(new PlanNode(plan, null)));
  }

  private LogicalPlan rewrite(PlanNode query) {
    List<PlanNode> nodes = query.all();
    // Spark repeats its last rules until they change nothing.
    if (nodes.stream().anyMatch(node -> InjectJoinFilters.isJoinFilter(node.plan))) {
      return query.plan;
    }
    List<PlanNode> joins = nodes.stream().filter(node -> node.plan instanceof Join).toList();
    Decisions decisions = Decisions.startFor(joins.stream().map(join -> join.plan).toList());
    AllowHashJoins.in(joins, decisions, conf());
    return InjectJoinFilters.in(query, joins, decisions, context);
  }
}
