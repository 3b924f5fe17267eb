package io.faro.sql.plan;

import io.faro.sql.compat.Trees;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/**
 * Who can tell in which order a join gives its rows. A merge join gives each partition in key
 * order, every time. Seeded splits and {@code dropDuplicates} rely on that, and files compress
 * better for it. Even an aggregate passes it on, since its groups come out as they came in.
 *
 * @param observer what may see the order, in words
 */
public record RowOrder(Visibility visibility, String observer) {
  /** From the least to the most visible. */
  public enum Visibility {
    HIDDEN,
    /**
     * It can only break ties among the first groups of an aggregate. Once those have been shuffled,
     * the arrival of blocks does that.
     */
    IN_TIES,
    VISIBLE
  }

  private static final RowOrder HIDDEN = new RowOrder(Visibility.HIDDEN, "");

  /** So few rows gain nothing from their order when they are stored. */
  private static final int FEW_ROWS = 10_000;

  /** These give the same rows in whatever order they get theirs. */
  private static final List<Class<?>> INDIFFERENT =
      List.of(
          Project.class,
          Filter.class,
          Join.class,
          Union.class,
          Expand.class,
          Generate.class,
          Sort.class,
          Aggregate.class,
          RepartitionByExpression.class);

  public static RowOrder of(PlanNode join) {
    boolean aggregated = false;
    PlanNode node = join;
    for (PlanNode above = node.parent; above != null; node = above, above = node.parent) {
      LogicalPlan plan = above.plan;
      if (seesOrder(plan)) {
        return new RowOrder(
            Visibility.VISIBLE,
            plan instanceof Aggregate
                ? "an aggregate such as `first` or a floating-point sum"
                : Names.kind(plan));
      } else if (hidesOrder(above, node)) {
        return HIDDEN;
      } else if (aggregated && plan instanceof Sort && isCutShort(above)) {
        return new RowOrder(Visibility.IN_TIES, "a limit after an `ORDER BY` with ties");
      }
      aggregated |= plan instanceof Aggregate;
    }
    // A subquery gives one value, or a set of them.
    return node.isTopOfSubquery()
        ? HIDDEN
        : new RowOrder(Visibility.VISIBLE, "an RDD, a cache or a file that is made of the result");
  }

  /** Whether a node's rows may depend on the order of its input's. */
  public static boolean seesOrder(LogicalPlan plan) {
    return INDIFFERENT.stream().noneMatch(type -> type.isInstance(plan))
        || Expressions.dependsOnRowPositions(plan)
        || Expressions.hasEffects(plan)
        || !Trees.groupKeys(plan).stream()
            .allMatch(key -> Expressions.hasExactEquality(key.dataType()))
        || Trees.expressions(plan).stream()
            .anyMatch(
                expression ->
                    expression.exists(
                        part ->
                            part instanceof AggregateFunction && !Expressions.ignoresOrder(part)));
  }

  private static boolean hidesOrder(PlanNode node, PlanNode input) {
    if (node.plan instanceof Join join) {
      return JoinSides.stopsAtFirstMatch(join.joinType())
          && node.children.indexOf(input) == 1
          && join.condition().forall(Expressions::neverFails);
    } else if (node.plan instanceof Sort sort) {
      List<Expression> keys =
          Trees.expressions(sort).stream().map(order -> ((SortOrder) order).child()).toList();
      return sort.global() && input.isUniqueBy(keys);
    }
    return node.plan instanceof Aggregate && Trees.groupKeys(node.plan).isEmpty();
  }

  private static boolean isCutShort(PlanNode sort) {
    return sort.ancestors()
        .dropWhile(node -> node.plan instanceof Project)
        .limit(1)
        .anyMatch(
            node ->
                node.plan instanceof LocalLimit limit
                    && limit.limitExpr() instanceof Literal count
                    && count.value() instanceof Integer rows
                    && rows <= FEW_ROWS);
  }
}
