package io.faro.sql.plan;

import io.faro.sql.compat.Trees;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationDef;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.jspecify.annotations.Nullable;

/**
 * One place in a query. Spark's nodes do not know their parents, and one of them can stand in
 * several places.
 */
public final class PlanNode {
  public static final String COPIED_LATER = "it is in a `WITH` that Spark must run only once";

  public final LogicalPlan plan;

  /** Null at the top of the query and of each subquery. */
  public final @Nullable PlanNode parent;

  public final List<PlanNode> children = new ArrayList<>();
  private final IdentityHashMap<SubqueryExpression, PlanNode> subqueries = new IdentityHashMap<>();
  private final List<PlanNode> below = new ArrayList<>();

  /** At the top of a subquery, the node whose expression it is. */
  private @Nullable PlanNode owner;

  private boolean topOfPruning;
  private @Nullable JoinKeys joinKeys;
  private @Nullable Boolean shuffleJoin;
  private @Nullable Boolean keepsRowPositions;

  public PlanNode(LogicalPlan plan, @Nullable PlanNode parent) {
    this.plan = plan;
    this.parent = parent;
    Trees.children(plan).forEach(child -> children.add(new PlanNode(child, this)));
    below.addAll(children);
    for (Expression expression : Trees.expressions(plan)) {
      if (expression.containsPattern(TreePattern.PLAN_EXPRESSION())) {
        Trees.descendants(expression).forEach(this::addIfSubquery);
      }
    }
  }

  private void addIfSubquery(Expression expression) {
    if (expression instanceof ScalarSubquery || expression instanceof DynamicPruningSubquery) {
      SubqueryExpression subquery = (SubqueryExpression) expression;
      if (!subqueries.containsKey(subquery)) {
        PlanNode top = new PlanNode(subquery.plan(), null);
        top.owner = this;
        top.topOfPruning = subquery instanceof DynamicPruningSubquery;
        subqueries.put(subquery, top);
        below.add(top);
      }
    }
  }

  /** This node and all below it, subqueries included. Parents come first. */
  public List<PlanNode> all() {
    List<PlanNode> all = new ArrayList<>(List.of(this));
    for (int i = 0; i < all.size(); i++) {
      all.addAll(all.get(i).below);
    }
    return all;
  }

  /** The parent, its parent and so on. */
  public Stream<PlanNode> ancestors() {
    return Stream.iterate(parent, Objects::nonNull, node -> node.parent);
  }

  /** The scans below this node, without those of subqueries. */
  public Stream<PlanNode> scans() {
    return isScan() ? Stream.of(this) : children.stream().flatMap(PlanNode::scans);
  }

  public boolean isWithin(PlanNode top) {
    return this == top || (parent != null && parent.isWithin(top));
  }

  public boolean isTopOfSubquery() {
    return owner != null;
  }

  /**
   * Whether it is part of a {@code WITH} that Spark has not inlined. Spark copies that for each
   * use, and runs it once only if the copies stay equal. They do not keep an {@link
   * AggregateInput}.
   */
  public boolean isCopiedLater() {
    PlanNode above = parent == null ? owner : parent;
    return plan instanceof CTERelationDef || (above != null && above.isCopiedLater());
  }

  public boolean isScan() {
    return children.isEmpty();
  }

  /** Whether this node or one above it depends on how rows are partitioned and ordered. */
  public boolean mustKeepRowPositions() {
    if (keepsRowPositions == null) {
      keepsRowPositions =
          Expressions.dependsOnRowPositions(plan)
              || (parent != null && parent.mustKeepRowPositions());
    }
    return keepsRowPositions;
  }

  /** Whether this is a copy of another part of the query, which Spark uses to prune partitions. */
  public boolean isInPruningSubquery() {
    return parent == null ? topOfPruning : parent.isInPruningSubquery();
  }

  /** Only for a join. */
  public JoinKeys joinKeys() {
    if (joinKeys == null) {
      joinKeys = JoinKeys.of((Join) plan);
    }
    return joinKeys;
  }

  /** Whether Spark will begin by shuffling both sides. */
  public boolean isShuffleJoin() {
    if (shuffleJoin == null) {
      shuffleJoin =
          plan instanceof Join join
              && ExtractEquiJoinKeys.unapply(join).isDefined()
              && !InjectRuntimeFilter.canPlanAsBroadcastHashJoin(join, join.conf());
    }
    return shuffleJoin;
  }

  /** Whether Spark knows that no two of its rows have the same keys. */
  public boolean isUniqueBy(List<Expression> keys) {
    return plan.distinctKeys()
        .exists(
            unique ->
                Trees.members(unique).stream()
                    .allMatch(key -> keys.stream().anyMatch(key::semanticEquals)));
  }

  /** The conditions on a scan's columns that stand right above it. */
  public List<Expression> scanConditions() {
    return ancestors()
        .map(node -> node.plan)
        .takeWhile(above -> above instanceof Filter || above instanceof Project)
        .flatMap(
            above ->
                above instanceof Filter filter
                    ? Trees.conjuncts(filter.condition()).stream()
                    : Stream.empty())
        .filter(condition -> JoinKeys.comesFrom(condition, plan))
        .toList();
  }

  /** The plan with other plans in some places. Those may hold parts that are replaced in turn. */
  public LogicalPlan replace(Map<PlanNode, LogicalPlan> replacements) {
    IdentityHashMap<LogicalPlan, LogicalPlan> done = new IdentityHashMap<>();
    return rebuild(
        (node, rebuilt) -> {
          done.put(node.plan, rebuilt);
          LogicalPlan result = withDone(replacements.getOrDefault(node, node.plan), done);
          done.put(node.plan, result);
          return result;
        });
  }

  private static LogicalPlan withDone(
      LogicalPlan plan, IdentityHashMap<LogicalPlan, LogicalPlan> done) {
    LogicalPlan known = done.get(plan);
    return known != null ? known : plan.mapChildren(child -> withDone(child, done));
  }

  /** The plan, after each of its places has been changed from the bottom up. */
  public LogicalPlan rebuild(BiFunction<PlanNode, LogicalPlan, LogicalPlan> change) {
    LogicalPlan rebuilt =
        Trees.withChildren(plan, children.stream().map(child -> child.rebuild(change)).toList());
    if (!subqueries.isEmpty()) {
      rebuilt =
          Trees.replaceInExpressions(
              rebuilt,
              part ->
                  Optional.ofNullable(subqueries.get(part))
                      .map(top -> ((SubqueryExpression) part).withNewPlan(top.rebuild(change))));
    }
    return change.apply(this, rebuilt);
  }
}
