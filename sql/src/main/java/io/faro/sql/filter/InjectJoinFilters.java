package io.faro.sql.filter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.conf.SqlRule;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.explain.Decisions;
import io.faro.sql.expression.MayJoin;
import io.faro.sql.expression.OwnNodes;
import io.faro.sql.filter.KeepUnfilteredSizes.Filters;
import io.faro.sql.plan.Listings;
import io.faro.sql.plan.PlanNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.SQLConf;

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
 */
public final class InjectJoinFilters {
  /** Many tables that are joined by one key allow the cube of their number. */
  private static final int MAX_CANDIDATES = 1000;

  private final PlanNode query;
  private final List<PlanNode> scans;
  private final FilterOutcomes outcomes;
  private final SparkContext context;
  private final SQLConf session = SQLConf.get();
  private final boolean forced = SqlRule.JOIN_FILTERS.isForced(session);
  private final Estimates estimates = new Estimates();

  private InjectJoinFilters(PlanNode query, FilterOutcomes outcomes, SparkContext context) {
    this.query = query;
    this.outcomes = outcomes;
    this.context = context;
    scans = query.all().stream().filter(PlanNode::isScan).toList();
  }

  public static LogicalPlan in(
      PlanNode query, List<PlanNode> joins, Decisions decisions, SparkContext context) {
    if (!SqlRule.JOIN_FILTERS.isOn(SQLConf.get())) {
      return query.plan;
    }
    FilterOutcomes outcomes = new FilterOutcomes(decisions);
    LogicalPlan filtered = new InjectJoinFilters(query, outcomes, context).inject(joins);
    outcomes.record(joins);
    return filtered;
  }

  private LogicalPlan inject(List<PlanNode> joins) {
    // Without reuse, Spark would collect a filter's keys anew for each place that names it.
    if (!session.subqueryReuseEnabled()) {
      outcomes.declineAll("spark.sql.execution.reuseSubquery is off");
      return query.plan;
    } else if (!forced && scans.stream().noneMatch(this::hasMuchAtStake)) {
      outcomes.declineAll(FilterOutcomes.LITTLE_AT_STAKE);
      return query.plan;
    }
    CandidateSearch search = new CandidateSearch(query, outcomes);
    List<Candidate> candidates =
        joins.stream().flatMap(join -> search.at(join).stream()).limit(MAX_CANDIDATES).toList();
    long maxBytes = SqlSettings.get(session, SqlSettings.MAX_FILTER_SIZE);
    // A Bloom filter is of use down to about four bits for each key.
    long maxKeys = 2 * Math.min(maxBytes, Integer.MAX_VALUE);
    List<Selection.Choice> choices =
        new Selection(candidates, estimates, maxKeys, forced, outcomes).choose();
    return choices.isEmpty() ? query.plan : withFilters(choices, maxBytes);
  }

  private boolean hasMuchAtStake(PlanNode scan) {
    return scan.ancestors()
            .dropWhile(node -> Costs.perRow(node) == 0)
            .anyMatch(node -> node.plan instanceof Join)
        && estimates.rows(scan) > Costs.JOB;
  }

  private LogicalPlan withFilters(List<Selection.Choice> choices, long maxBytes) {
    OwnNodes.checkLinkage();
    long filters =
        choices.stream().flatMap(choice -> choice.source().withRestrictions()).distinct().count();
    Listings listings = new Listings();
    KeySubqueries subqueries =
        new KeySubqueries(
            estimates,
            FilterBudget.bytesForEach((int) filters, maxBytes, context),
            new Trials(forced ? List.of() : choices, estimates),
            listings,
            outcomes);
    ScanConditions placed = new ScanConditions(choices, scans, subqueries);
    Map<PlanNode, List<Expression>> conditions = placed.byScan();
    Map<PlanNode, Filters> endingAt = new HashMap<>();
    for (Selection.Choice choice : choices) {
      if (placed.has(choice)) {
        outcomes.fire(choice);
        Set<ExprId> filter = Set.of(subqueries.idOf(choice.source()));
        endingAt.merge(choice.candidate().join(), new Filters(filter, filter), Filters::and);
        endingAt.merge(choice.lastJoin(), new Filters(Set.of(), filter), Filters::and);
      } else {
        outcomes.decline(
            choice.candidate(),
            "Spark runs its scan once for several parts of the query, which want other rows");
      }
    }
    return listings.pinIn(
        query.rebuild(
            (node, plan) -> {
              if (endingAt.containsKey(node)) {
                plan.setTagValue(KeepUnfilteredSizes.FILTERS, endingAt.get(node));
              }
              return Nodes.filter(conditions.getOrDefault(node, List.of()), plan);
            }));
  }

  public static boolean isJoinFilter(LogicalPlan plan) {
    return plan instanceof Filter filter && MayJoin.makesUp(filter.condition());
  }

  /** The plan as it was before it got its filters. */
  public static LogicalPlan undo(LogicalPlan plan) {
    PlanNode query = new PlanNode(plan, null);
    return query.all().stream().anyMatch(node -> isJoinFilter(node.plan))
        ? query.rebuild(
            (node, rebuilt) ->
                isJoinFilter(rebuilt) ? ((Filter) rebuilt).child() : Listings.unpinned(rebuilt))
        : plan;
  }
}
