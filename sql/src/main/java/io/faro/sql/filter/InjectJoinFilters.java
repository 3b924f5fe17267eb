package io.faro.sql.filter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.expression.OwnNodes;
import io.faro.sql.plan.Guard;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Drops rows that cannot join right above their scan, before any exchange carries them.
 *
 * <pre>
 * Join sales.day = days.id           Join sales.day = days.id
 * :- Join (shuffles)                 :- Join (shuffles)
 * :  :- sales                    =>  :  :- Filter faro_may_join(day, keys of the days of 2001)
 * :  +- returns                      :  :  +- sales
 * +- Filter year = 2001              :  +- returns
 *    +- days                         +- Filter year = 2001
 *                                       +- days
 * </pre>
 *
 * It runs after Spark's own rules, which have turned subqueries into joins and added their filters.
 */
final class InjectJoinFilters extends Rule<LogicalPlan> {
  /** Many tables that are joined by one key allow the cube of their number. */
  private static final int MAX_CANDIDATES = 1000;

  private final SparkContext context;

  InjectJoinFilters(SparkContext context) {
    this.context = context;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // A subquery is optimised by itself first, but its twins are seen only from the whole query.
    if (plan instanceof Subquery
        || plan.isStreaming()
        || !plan.containsPattern(TreePattern.JOIN())
        || !SqlSettings.isOn(conf(), SqlSettings.JOIN_FILTERS)
        // Without reuse, Spark would collect a filter's keys anew for each place that names it.
        || !conf().subqueryReuseEnabled()) {
      return plan;
    }
    boolean forced = SqlSettings.isForced(conf(), SqlSettings.JOIN_FILTERS);
    long maxBytes = SqlSettings.get(conf(), SqlSettings.MAX_FILTER_SIZE);
    return Guard.orElse(plan, () -> inject(new PlanNode(plan, null), maxBytes, forced));
  }

  private LogicalPlan inject(PlanNode query, long maxBytes, boolean forced) {
    List<PlanNode> nodes = query.all();
    List<PlanNode> scans = nodes.stream().filter(PlanNode::isScan).toList();
    Estimates estimates = new Estimates();
    if (nodes.stream().anyMatch(node -> RestartJoinFilters.isJoinFilter(node.plan))
        || !(forced
            || scans.stream()
                .anyMatch(scan -> hasWorkBeforeAJoin(scan) && estimates.rows(scan) > Costs.JOB))) {
      return query.plan;
    }
    Targets search = new Targets();
    List<Candidate> candidates =
        nodes.stream()
            .flatMap(node -> Candidate.allOf(node, search).stream())
            .limit(MAX_CANDIDATES)
            .toList();
    // A Bloom filter is of use down to about four bits for each key.
    List<Selection.Choice> choices =
        new Selection(candidates, estimates, 2 * Math.min(maxBytes, Integer.MAX_VALUE), forced)
            .choose();
    if (choices.isEmpty()) {
      return query.plan;
    }
    OwnNodes.checkLinkage();
    int filters =
        (int)
            choices.stream()
                .flatMap(choice -> choice.source().withRestrictions())
                .distinct()
                .count();
    KeySubqueries subqueries =
        new KeySubqueries(estimates, FilterBudget.bytesForEach(filters, maxBytes, context));
    Map<PlanNode, List<Expression>> conditions =
        new ScanConditions(choices, scans, subqueries).byScan();
    return query.rebuild(
        (node, plan) -> Nodes.filter(conditions.getOrDefault(node, List.of()), plan));
  }

  private static boolean hasWorkBeforeAJoin(PlanNode scan) {
    return scan.ancestors()
        .dropWhile(node -> Costs.perRow(node) == 0)
        .anyMatch(node -> node.plan instanceof Join);
  }
}
