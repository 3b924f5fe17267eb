package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.OwnNode;
import io.faro.sql.compat.PinnedFileIndex;
import io.faro.sql.estimate.Costs;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.plan.Listings;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.Planning;
import io.faro.sql.rule.SqlRule;
import io.faro.sql.rule.Stage;
import io.faro.sql.sizes.KeepUnfilteredSizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SparkPlan;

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
public final class JoinFilters implements SqlRule {
  /** Many tables that are joined by one key allow the cube of their number. */
  private static final int MAX_CANDIDATES = 1000;

  private static volatile boolean linkageChecked;

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.JOIN();
  }

  @Override
  public LogicalPlan optimize(PlanNode query, Planning planning) {
    List<PlanNode> joins = query.all().stream().filter(node -> node.plan instanceof Join).toList();
    FilterOutcomes outcomes = new FilterOutcomes(planning);
    SourceEstimates estimates = new SourceEstimates(planning.estimates(), FilterForm.of(planning));
    List<Selection.Choice> choices = choose(query, joins, planning, estimates, outcomes);
    LogicalPlan filtered =
        choices.isEmpty() ? query.plan : withFilters(query, choices, planning, estimates, outcomes);
    outcomes.record(joins);
    return filtered;
  }

  private static List<Selection.Choice> choose(
      PlanNode query,
      List<PlanNode> joins,
      Planning planning,
      SourceEstimates estimates,
      FilterOutcomes outcomes) {
    // Without reuse, Spark would collect a filter's keys anew for each place that names it.
    if (!planning.session().subqueryReuseEnabled()) {
      outcomes.declineAll("spark.sql.execution.reuseSubquery is off");
      return List.of();
    } else if (!planning.isForced()
        && query.all().stream().noneMatch(node -> isWorthAJob(node, planning))) {
      outcomes.declineAll(FilterOutcomes.LITTLE_AT_STAKE);
      return List.of();
    }
    CandidateSearch search = new CandidateSearch(query, estimates.form, outcomes);
    List<Candidate> candidates =
        joins.stream()
            .flatMap(join -> search.at(join).stream())
            .filter(candidate -> !isLeftToAStageFilter(candidate, planning, outcomes))
            .limit(MAX_CANDIDATES)
            .toList();
    // A Bloom filter is of use down to about four bits for each key.
    long maxKeys = 2 * Math.min(FilterBudget.configured(), Integer.MAX_VALUE);
    return new Selection(candidates, estimates, maxKeys, planning.isForced(), outcomes).choose();
  }

  private static boolean isLeftToAStageFilter(
      Candidate candidate, Planning planning, FilterOutcomes outcomes) {
    PlanNode join = candidate.join();
    if (planning.isForced()
        || !StageFilters.suitsBetterThanAScan(
            new StageSource(join, join.children.indexOf(candidate.sourceSide())), planning)) {
      return false;
    }
    outcomes.decline(candidate, "its source has so many files that it is left to a stage filter");
    return true;
  }

  /** A quick test, which spares most queries the search. */
  private static boolean isWorthAJob(PlanNode node, Planning planning) {
    return node.isScan()
        && node.ancestors()
            .dropWhile(above -> Costs.perRow(above) == 0)
            .anyMatch(above -> above.plan instanceof Join)
        && planning.estimates().rows(node) > Selection.LEAST_STAKE;
  }

  private static LogicalPlan withFilters(
      PlanNode query,
      List<Selection.Choice> choices,
      Planning planning,
      SourceEstimates estimates,
      FilterOutcomes outcomes) {
    checkLinkage();
    long filters =
        choices.stream().flatMap(choice -> choice.source().withRestrictions()).distinct().count();
    KeySubqueries subqueries =
        new KeySubqueries(
            estimates,
            FilterBudget.bytesForEach((int) filters, planning.context()),
            new Trials(planning.isForced() || planning.isNative() ? List.of() : choices, estimates),
            outcomes);
    ScanConditions placed =
        new ScanConditions(
            choices, query.all().stream().filter(PlanNode::isScan).toList(), subqueries);
    Map<PlanNode, List<Expression>> conditions = placed.byScan();
    Map<PlanNode, List<Consumer<LogicalPlan>>> notes = new HashMap<>();
    for (Selection.Choice choice : choices) {
      if (placed.has(choice)) {
        outcomes.fire(choice);
        ExprId filter = subqueries.idOf(choice.source());
        notes
            .computeIfAbsent(choice.candidate().join(), join -> new ArrayList<>())
            .add(join -> KeepUnfilteredSizes.upTo(join, filter));
        notes
            .computeIfAbsent(choice.lastJoin(), join -> new ArrayList<>())
            .add(join -> KeepUnfilteredSizes.partlyUpTo(join, filter));
      } else {
        outcomes.decline(
            choice.candidate(),
            "Spark runs its scan once for several parts of the query, which want other rows");
      }
    }
    return subqueries.listings.pinIn(
        query.rebuild(
            (node, plan) -> {
              notes.getOrDefault(node, List.of()).forEach(note -> note.accept(plan));
              return Nodes.filter(conditions.getOrDefault(node, List.of()), plan);
            }));
  }

  /** Fails here, and not first in a task, if the nodes do not fit this build of Spark. */
  static void checkLinkage() {
    if (linkageChecked) {
      return;
    }
    Stream.of(
            MayJoin.class,
            CollectKeys.class,
            FaroJoinFilterExec.class,
            FaroKeysExec.class,
            KeyBoundExec.class,
            BroadcastKeysExec.class,
            PinnedFileIndex.class)
        .forEach(OwnNode::checkComplete);
    Literal none = Literal$.MODULE$.apply(null);
    var unused =
        new MayJoin(Literal$.MODULE$.apply(0L), none, KeyProbe.Mode.MAY_PAUSE)
            .genCode(new CodegenContext());
    linkageChecked = true;
  }

  private static boolean isJoinFilter(LogicalPlan plan) {
    return plan instanceof Filter filter && FilterForm.makesUp(filter.condition());
  }

  /** Spark would read old filters as facts about the rows, and copy them to other places. */
  @Override
  public LogicalPlan undo(LogicalPlan plan) {
    if (!plan.containsPattern(TreePattern.PLAN_EXPRESSION())) {
      return plan;
    }
    PlanNode query = new PlanNode(plan, null);
    return query.all().stream().anyMatch(node -> isJoinFilter(node.plan))
        ? query.rebuild(
            (node, rebuilt) ->
                isJoinFilter(rebuilt) ? ((Filter) rebuilt).child() : Listings.unpinned(rebuilt))
        : plan;
  }

  @Override
  public SparkPlan plan(SparkPlan plan) {
    return PlanJoinFilters.in(plan);
  }

  @Override
  public SparkPlan beforeStage(SparkPlan plan, Stage stage) {
    return KeyRanges.in(plan);
  }
}
