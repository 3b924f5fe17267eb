package io.faro.sql.filter;

import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinKeys;
import io.faro.sql.plan.Joins;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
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
final class PlanNode {
  final LogicalPlan plan;

  /** Null at the top of the query and of each subquery. */
  final @Nullable PlanNode parent;

  final List<PlanNode> children = new ArrayList<>();
  private final IdentityHashMap<SubqueryExpression, PlanNode> subqueries = new IdentityHashMap<>();
  private final List<PlanNode> below = new ArrayList<>();
  private @Nullable JoinKeys joinKeys;
  private @Nullable Boolean shuffleJoin;
  private @Nullable Boolean keepsRowPositions;

  PlanNode(LogicalPlan plan, @Nullable PlanNode parent) {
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
        subqueries.put(subquery, top);
        below.add(top);
      }
    }
  }

  /** This node and all below it, subqueries included. Parents come first. */
  List<PlanNode> all() {
    List<PlanNode> all = new ArrayList<>(List.of(this));
    for (int i = 0; i < all.size(); i++) {
      all.addAll(all.get(i).below);
    }
    return all;
  }

  /** The parent, its parent and so on. */
  Stream<PlanNode> ancestors() {
    return Stream.iterate(parent, Objects::nonNull, node -> node.parent);
  }

  boolean isWithin(PlanNode top) {
    return this == top || (parent != null && parent.isWithin(top));
  }

  boolean isScan() {
    return children.isEmpty();
  }

  /** Whether this node or one above it depends on how rows are partitioned and ordered. */
  boolean mustKeepRowPositions() {
    if (keepsRowPositions == null) {
      keepsRowPositions =
          Expressions.dependsOnRowPositions(plan)
              || (parent != null && parent.mustKeepRowPositions());
    }
    return keepsRowPositions;
  }

  /** Only for a join. */
  JoinKeys joinKeys() {
    if (joinKeys == null) {
      joinKeys = JoinKeys.of((Join) plan);
    }
    return joinKeys;
  }

  /** Whether Spark will begin by shuffling both sides. */
  boolean isShuffleJoin() {
    if (shuffleJoin == null) {
      shuffleJoin = plan instanceof Join join && Joins.shuffles(join);
    }
    return shuffleJoin;
  }

  /** The conditions on a scan's columns that stand right above it. */
  List<Expression> scanConditions() {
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

  /** The plan, after each of its places has been changed from the bottom up. */
  LogicalPlan rebuild(BiFunction<PlanNode, LogicalPlan, LogicalPlan> change) {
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
