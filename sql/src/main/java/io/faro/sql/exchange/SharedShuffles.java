package io.faro.sql.exchange;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Groups;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.RowOrder;
import io.faro.sql.rule.NodeRule;
import io.faro.sql.rule.Outcome;
import io.faro.sql.rule.Planning;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Lets an aggregate share its shuffle with the join or the window beside it. An aggregate only
 * needs each group in one task, so any values of its keys will do. Spark then leaves out the other
 * exchange by itself.
 *
 * <pre>
 * Window by item                        Window by item
 * +- Exchange by item                   +- Aggregate item, day
 *    +- Aggregate item, day         =>     +- Exchange by item
 *       +- Exchange by item, day
 * </pre>
 *
 * The joins are those with null-safe keys, as in {@code INTERSECT}, which Spark hashes otherwise
 * than an aggregate's.
 */
public final class SharedShuffles extends NodeRule {
  /**
   * No value of a window's key may have more than this share of the rows, or its task would hold up
   * the stage.
   */
  private static final double HOTTEST_KEY = 0.005;

  /**
   * The join or window whose exchange could serve.
   *
   * @param keys by which it shuffles, as values of the aggregate's input
   */
  private record Neighbour(PlanNode node, List<Expression> keys, boolean isAbove) {}

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.AGGREGATE();
  }

  @Override
  protected boolean matches(PlanNode node) {
    return node.plan instanceof Aggregate
        && AggregateInput.of(node.plan).isEmpty()
        && !Trees.groupKeys(node.plan).isEmpty()
        && Trees.groupKeys(node.plan).stream()
            .allMatch(
                key -> key instanceof Attribute && Expressions.hasExactEquality(key.dataType()))
        && neighbour(node).isPresent();
  }

  @Override
  protected String subject(PlanNode node) {
    return "shared shuffle for the aggregate of " + Names.tables(node);
  }

  private static Optional<Neighbour> neighbour(PlanNode aggregate) {
    return above(aggregate).or(() -> below(aggregate));
  }

  private static boolean passesRowsOn(PlanNode node) {
    return node.plan instanceof Project || node.plan instanceof Filter;
  }

  private static Optional<Neighbour> above(PlanNode aggregate) {
    List<PlanNode> path =
        Stream.concat(
                Stream.of(aggregate), aggregate.ancestors().takeWhile(SharedShuffles::passesRowsOn))
            .toList();
    PlanNode input = path.get(path.size() - 1);
    PlanNode reader = input.parent;
    if (reader == null || !(reader.plan instanceof Window || reader.isShuffleJoin())) {
      return Optional.empty();
    }
    List<Expression> keys =
        reader.plan instanceof Join join
            ? Trees.shuffleKeys(join, reader.children.indexOf(input))
            : Trees.groupKeys(reader.plan);
    return inInput(aggregate, input, keys)
        .filter(
            values ->
                reader.plan instanceof Join
                    ? isNullSafe(values) && coversGroups(values, aggregate)
                    : !values.isEmpty() && !coversGroups(values, aggregate))
        .map(values -> new Neighbour(reader, values, true));
  }

  /**
   * Values of a node above the aggregate, as values of its input that are the same throughout a
   * group.
   */
  private static Optional<List<Expression>> inInput(
      PlanNode aggregate, PlanNode node, List<Expression> values) {
    Optional<List<Expression>> below = Lineage.inChild(node, 0, values);
    return node == aggregate
        ? below
        : below.flatMap(known -> inInput(aggregate, node.children.get(0), known));
  }

  private static Optional<Neighbour> below(PlanNode aggregate) {
    PlanNode node = aggregate.children.get(0);
    while (passesRowsOn(node)) {
      node = node.children.get(0);
    }
    if (!(node.plan instanceof Join join
        && node.isShuffleJoin()
        && JoinSides.stopsAtFirstMatch(join.joinType()))) {
      return Optional.empty();
    }
    List<Expression> keys = Trees.shuffleKeys(join, 0);
    return isNullSafe(keys)
            && keys.stream().allMatch(Expressions::neverFails)
            && Lineage.areConstantInGroups(keys, aggregate.plan)
            && coversGroups(keys, aggregate)
        ? Optional.of(new Neighbour(node, keys, false))
        : Optional.empty();
  }

  private static boolean isNullSafe(List<Expression> keys) {
    return keys.stream().anyMatch(IsNull.class::isInstance);
  }

  /**
   * Whether rows with equal values are in one group. Spark makes {@code coalesce(k, 0), isnull(k)}
   * of a null-safe key.
   */
  private static boolean coversGroups(List<Expression> values, PlanNode aggregate) {
    return Trees.groupKeys(aggregate.plan).stream()
        .allMatch(
            key ->
                values.stream()
                    .anyMatch(
                        value ->
                            key.semanticEquals(
                                value instanceof Coalesce
                                        && values.stream().anyMatch(new IsNull(key)::semanticEquals)
                                    ? Trees.children(value).get(0)
                                    : value)));
  }

  @Override
  protected Outcome<LogicalPlan> rewrite(PlanNode node, List<PlanNode> twins, Planning planning) {
    Neighbour neighbour = neighbour(node).orElseThrow();
    Optional<String> obstacle =
        node.mustKeepRowPositions() || node.plan.exists(Expressions::dependsOnRowPositions)
            ? Optional.of(
                "a sample or a non-deterministic expression depends on its rows' positions")
            : whyNot(node, neighbour, planning);
    if (obstacle.isPresent()) {
      return declined(obstacle.get());
    } else if (twins.stream().map(SharedShuffles::shuffledBy).distinct().count() > 1) {
      return declined("Spark runs it once for several parts of the query, which want other keys");
    }
    Aggregate aggregate = (Aggregate) node.plan;
    LogicalPlan tagged =
        AggregateInput.set(
            Nodes.aggregate(
                Trees.groupKeys(aggregate), Trees.results(aggregate), aggregate.child()),
            AggregateInput.Kind.GROUPS_BY_KEYS,
            neighbour.keys());
    // Spark would keep the old node in place of an equal one.
    return fired(
        Nodes.project(Trees.output(tagged), tagged),
        "one exchange serves it and the "
            + (neighbour.node().plan instanceof Join ? "join" : "window"));
  }

  private static List<Expression> shuffledBy(PlanNode aggregate) {
    return Trees.positions(
        neighbour(aggregate).orElseThrow().keys(), aggregate.children.get(0).plan);
  }

  private static Optional<String> whyNot(
      PlanNode aggregate, Neighbour neighbour, Planning planning) {
    PlanNode other = neighbour.node();
    if (!TwoSteps.callsOf((Aggregate) aggregate.plan).stream()
        .allMatch(call -> Expressions.ignoresOrder(call.aggregateFunction()))) {
      return Optional.of(
          "a function such as `first` or a floating-point sum would get its rows in another order");
    } else if (other.plan instanceof Window window) {
      return whyNotWith(window, aggregate, neighbour, planning);
    } else if (!neighbour.isAbove()) {
      RowOrder order = RowOrder.of(aggregate);
      if (order.visibility() != RowOrder.Visibility.HIDDEN) {
        return Optional.of("the order of its groups would show in " + order.observer());
      }
      // Spark splits no skewed partition whose rows the next step needs together.
      return planning.isForced()
              || isUnique(other, 0)
              || new Groups(other.children.get(0), other.joinKeys().left(), planning.estimates())
                  .isSpreadWithin(HOTTEST_KEY)
          ? Optional.empty()
          : Optional.of("the join may have a hot key");
    }
    // Spark splits a skewed partition only if both sides come straight from a shuffle.
    return planning.isForced() || IntStream.of(0, 1).allMatch(side -> isUnique(other, side))
        ? Optional.empty()
        : Optional.of("the join's other side may have a hot key");
  }

  private static boolean isUnique(PlanNode join, int side) {
    return join.children.get(side).isUniqueBy(join.joinKeys().side(side));
  }

  private static Optional<String> whyNotWith(
      Window window, PlanNode aggregate, Neighbour neighbour, Planning planning) {
    List<Expression> sorted = new ArrayList<>(neighbour.keys());
    for (SortOrder order : Trees.order(window)) {
      inInput(aggregate, neighbour.node().children.get(0), List.of(order.child()))
          .ifPresent(sorted::addAll);
    }
    if (!coversGroups(sorted, aggregate)) {
      return Optional.of("groups that tie in the window's order would come in another order");
    } else if (planning.isForced()) {
      return Optional.empty();
    }
    Groups groups = new Groups(aggregate.children.get(0), neighbour.keys(), planning.estimates());
    if (groups.rows() < Groups.LEAST_ROWS) {
      return Optional.of("it has too few rows to gain from that");
    }
    return groups.isSpreadWithin(HOTTEST_KEY)
        ? Optional.empty()
        : Optional.of("nothing shows that the window's keys spread the rows evenly");
  }
}
