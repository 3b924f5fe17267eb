package io.faro.sql.plan;

import io.faro.sql.compat.Trees;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * The pairs of values that a join needs equal, by {@code =} or {@code <=>}. Only pairs whose
 * equality is exact and whose evaluation cannot fail are listed.
 */
public record JoinKeys(List<Expression> left, List<Expression> right) {
  public static JoinKeys of(Join join) {
    JoinKeys keys = new JoinKeys(new ArrayList<>(), new ArrayList<>());
    if (join.condition().isDefined()) {
      for (Expression part : Trees.conjuncts(join.condition().get())) {
        if ((part instanceof EqualTo || part instanceof EqualNullSafe)
            && part instanceof BinaryComparison equal
            && Expressions.hasExactEquality(equal.left().dataType())
            && equal.left().dataType().equals(equal.right().dataType())
            && Expressions.neverFails(equal)) {
          keys.addIfAcross(join, equal.left(), equal.right());
          keys.addIfAcross(join, equal.right(), equal.left());
        }
      }
    }
    return keys;
  }

  private void addIfAcross(Join join, Expression first, Expression second) {
    if (comesFrom(first, join.left()) && comesFrom(second, join.right())) {
      left.add(first);
      right.add(second);
    }
  }

  /** Whether a value uses columns of this plan, and no others. */
  public static boolean comesFrom(Expression value, LogicalPlan plan) {
    return !value.references().isEmpty() && value.references().subsetOf(plan.outputSet());
  }

  /** The keys of the child with this index. */
  public List<Expression> side(int child) {
    return child == 0 ? left : right;
  }
}
