package io.faro.sql.plan;

import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/** Rewrites keys over a node's output as the same values over the output of a child. */
public final class Lineage {
  /** Aliases of aliases can double a value's size at each step. */
  private static final int MAX_PARTS = 200;

  /** A key is computed once more for each row. */
  private static final int MAX_KEY_PARTS = 16;

  private Lineage() {}

  /**
   * Empty if a key does not come from this child alone, or could fail there. For an aggregate, the
   * keys must also be the same throughout each group.
   */
  public static Optional<List<Expression>> inChild(
      PlanNode node, int child, List<Expression> keys) {
    LogicalPlan input = node.children.get(child).plan;
    if (node.plan instanceof Project project) {
      return checked(withoutAliases(keys, Trees.results(project)), input);
    } else if (node.plan instanceof Aggregate aggregate) {
      return checked(withoutAliases(keys, Trees.results(aggregate)), input)
          .filter(below -> areConstantInGroups(below, aggregate));
    } else if (node.plan instanceof Union) {
      return checked(substitute(keys, Trees.output(node.plan), Trees.output(input)), input);
    }
    return checked(keys, input);
  }

  /** The same for a join's rows that have found a partner, in which its pairs of keys are equal. */
  public static Optional<List<Expression>> inChildOfMatches(
      PlanNode join, int child, List<Expression> keys) {
    JoinKeys equal = join.joinKeys();
    return checked(
        substitute(keys, equal.side(1 - child), equal.side(child)), join.children.get(child).plan);
  }

  /** Whether all rows of a group, or of a window's partition, have the same keys. */
  public static boolean areConstantInGroups(List<Expression> keys, LogicalPlan grouping) {
    List<Expression> groupKeys = Trees.groupKeys(grouping);
    return keys.stream().allMatch(key -> isDeterminedBy(key, groupKeys));
  }

  private static boolean isDeterminedBy(Expression value, List<Expression> groupKeys) {
    return (Expressions.hasExactEquality(value.dataType())
            && groupKeys.stream().anyMatch(value::semanticEquals))
        || (!(value instanceof Attribute)
            && Trees.children(value).stream().allMatch(part -> isDeterminedBy(part, groupKeys)));
  }

  /** Whether values may be followed further down. */
  public static boolean areSmall(List<? extends Expression> values) {
    return values.stream()
        .allMatch(value -> Trees.<Expression>descendants(value).size() <= MAX_PARTS);
  }

  public static List<Expression> withoutAliases(List<Expression> keys, List<Expression> results) {
    List<Alias> aliases =
        results.stream().filter(Alias.class::isInstance).map(Alias.class::cast).toList();
    return substitute(
        keys,
        aliases.stream().map(Alias::toAttribute).toList(),
        aliases.stream().map(Alias::child).toList());
  }

  /** Replaces each of {@code from} by the value at the same index of {@code to}. */
  public static List<Expression> substitute(
      List<Expression> keys, List<? extends Expression> from, List<? extends Expression> to) {
    Function<Expression, Optional<Expression>> replacement =
        part ->
            IntStream.range(0, from.size())
                .filter(i -> isSame(from.get(i), part))
                .<Expression>mapToObj(to::get)
                .findFirst();
    return from.isEmpty()
        ? keys
        : keys.stream().map(key -> Trees.replace(key, replacement)).toList();
  }

  private static boolean isSame(Expression first, Expression second) {
    return (first instanceof Attribute one && second instanceof Attribute other)
        ? one.exprId().equals(other.exprId())
        : first.semanticEquals(second);
  }

  private static Optional<List<Expression>> checked(List<Expression> keys, LogicalPlan input) {
    boolean valid =
        keys.stream()
            .allMatch(
                key ->
                    JoinKeys.comesFrom(key, input)
                        && Expressions.neverFails(key)
                        && Trees.descendants(key).size() <= MAX_KEY_PARTS);
    return valid ? Optional.of(keys) : Optional.empty();
  }
}
