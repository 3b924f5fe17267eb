package io.faro.sql.join;

import io.faro.sql.compat.Trees;
import io.faro.sql.conf.SqlRule;
import io.faro.sql.explain.Decisions;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinKeys;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.RowOrder;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Marks the joins whose order nobody can see, which only the whole query shows. {@link
 * UseHashJoins} decides about them when their sides have been shuffled.
 */
public final class AllowHashJoins {
  /** Where to record the decision, and how far the join's order shows. */
  record Permit(Decisions.Place place, RowOrder order) {}

  static final TreeNodeTag<Permit> PERMIT = new TreeNodeTag<>("faro.hashJoin");

  private AllowHashJoins() {}

  public static void in(List<PlanNode> joins, Decisions decisions, SQLConf session) {
    joins.forEach(join -> join.plan.unsetTagValue(PERMIT));
    if (!SqlRule.HASH_JOINS.isOn(session)) {
      return;
    }
    List<PlanNode> merging = joins.stream().filter(PlanNode::isShuffleJoin).toList();
    // Spark runs equal joins once only if they stay equal, so they get one decision.
    Map<LogicalPlan, List<PlanNode>> twins =
        merging.stream()
            .collect(
                Collectors.groupingBy(
                    join -> merging.size() > 1 ? join.plan.canonicalized() : join.plan,
                    LinkedHashMap::new,
                    Collectors.toList()));
    twins.values().forEach(equal -> decide(equal, decisions, session));
  }

  private static void decide(List<PlanNode> twins, Decisions decisions, SQLConf session) {
    PlanNode first = twins.get(0);
    Decisions.Place place =
        decisions.at(
            SqlRule.HASH_JOINS,
            "hash join of %s with %s"
                .formatted(
                    Names.tables(first.children.get(0)), Names.tables(first.children.get(1))));
    Join join = (Join) first.plan;
    RowOrder order =
        Collections.max(
            twins.stream().map(RowOrder::of).toList(), Comparator.comparing(RowOrder::visibility));
    if (!session.adaptiveExecutionEnabled()) {
      place.declined("it needs adaptive execution, which is off");
    } else if (!join.hint().isEmpty()) {
      place.declined("the join has a hint");
    } else if (twins.stream().anyMatch(PlanNode::mustKeepRowPositions)) {
      place.declined("a sample or a non-deterministic expression depends on the order of its rows");
    } else if (order.visibility() == RowOrder.Visibility.VISIBLE) {
      place.declined("the order of its rows would show in " + order.observer());
    } else if (!hasSuitableCondition(join)) {
      place.declined("its condition could behave differently if partners came in another order");
    } else {
      place.awaits("when both sides have been shuffled");
      twins.forEach(twin -> twin.plan.setTagValue(PERMIT, new Permit(place, order)));
    }
  }

  private static boolean hasSuitableCondition(Join join) {
    Expression condition = join.condition().get();
    return !Expressions.hasEffects(condition)
        && !condition.containsPattern(TreePattern.PLAN_EXPRESSION())
        && (!JoinSides.stopsAtFirstMatch(join.joinType())
            || (Expressions.neverFails(condition) && !meetsSpark52873(join)));
  }

  /**
   * Older patch releases keep one build row for each key even if the key is computed, and the rest
   * of the condition tells rows with that key apart.
   */
  private static boolean meetsSpark52873(Join join) {
    List<Expression> parts = Trees.conjuncts(join.condition().get());
    return parts.size() > JoinKeys.of(join).left().size()
        && parts.stream()
            .filter(part -> part instanceof EqualTo || part instanceof EqualNullSafe)
            .anyMatch(
                equal -> !Trees.children(equal).stream().allMatch(Attribute.class::isInstance));
  }
}
