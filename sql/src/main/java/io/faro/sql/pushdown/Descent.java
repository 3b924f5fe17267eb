package io.faro.sql.pushdown;

import static java.util.Objects.requireNonNull;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.estimate.Groups;
import io.faro.sql.partial.PartialAggregate;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.RowOrder;
import io.faro.sql.sizes.KeepUnfilteredSizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.jspecify.annotations.Nullable;

/**
 * A place below some projections, conditions and joins, where rows could be grouped without
 * changing what an aggregate above makes of them.
 *
 * @param keys the columns that are read on the way up
 * @param calls the functions that get partial results, on this node's columns
 * @param above the place of the node's parent, or null at the start
 */
record Descent(
    PlanNode node, List<Attribute> keys, List<AggregateExpression> calls, @Nullable Descent above) {

  static Descent from(
      PlanNode node, List<? extends Expression> needed, List<AggregateExpression> calls) {
    return new Descent(node, Trees.columnsIn(node.plan, needed), calls, null);
  }

  /** This place and all below it, the lowest first. */
  Stream<Descent> andBelow() {
    return Stream.concat(
        IntStream.range(0, node.children.size())
            .mapToObj(this::into)
            .flatMap(Optional::stream)
            .flatMap(Descent::andBelow),
        Stream.of(this));
  }

  private Optional<Descent> into(int side) {
    LogicalPlan plan = node.plan;
    PlanNode child = node.children.get(side);
    if (!Trees.expressions(plan).stream().allMatch(Expressions::isPure)) {
      return Optional.empty();
    } else if (plan instanceof Project project) {
      List<AggregateExpression> inlined =
          Lineage.withoutAliases(List.copyOf(calls), Trees.results(project)).stream()
              .map(AggregateExpression.class::cast)
              .toList();
      return Optional.of(
              new Descent(child, Trees.columnsIn(child.plan, neededOf(project)), inlined, this))
          .filter(below -> Lineage.areSmall(inlined));
    } else if (plan instanceof Filter || (plan instanceof Join join && passes(join, side))) {
      List<Expression> read =
          Stream.concat(keys.stream(), Trees.expressions(plan).stream()).toList();
      return Optional.of(new Descent(child, Trees.columnsIn(child.plan, read), calls, this));
    }
    return Optional.empty();
  }

  private List<Expression> neededOf(Project project) {
    Set<ExprId> ids = keys.stream().map(Attribute::exprId).collect(Collectors.toSet());
    return Trees.results(project).stream()
        .filter(result -> ids.contains(((NamedExpression) result).exprId()))
        .toList();
  }

  private boolean passes(Join join, int side) {
    boolean isPadded = !(JoinSides.keepsOnlyMatches(join) || JoinSides.isOuterSide(join, side));
    return JoinSides.repeatsItsMatches(join, side)
        && calls.stream()
            .allMatch(
                call ->
                    call.references().subsetOf(node.children.get(side).plan.outputSet())
                        // An outer join's row without a partner has nulls for the partial results.
                        && (!isPadded || TwoSteps.ignoresNulls(call)));
  }

  /** Whether a join shuffles these rows next. */
  boolean isShuffled() {
    return node.parent != null && node.parent.isShuffleJoin();
  }

  /** Those that the join above compares come first. */
  Groups groups(Estimates estimates) {
    List<Expression> joined = joinKeys();
    return new Groups(
        node,
        keys.stream()
            .sorted(Comparator.comparing(key -> joined.stream().noneMatch(key::semanticEquals)))
            .toList(),
        estimates);
  }

  private List<Expression> joinKeys() {
    PlanNode join = requireNonNull(node.parent);
    return join.joinKeys().side(join.children.indexOf(node));
  }

  /** The rows of the join's other side if it has one key, or else infinity. */
  double partnerRows(Estimates estimates) {
    PlanNode join = requireNonNull(node.parent);
    double rows = estimates.rowsBelow(join.children.get(1 - join.children.indexOf(node)));
    return joinKeys().size() == 1 && joinKeys().get(0) instanceof Attribute && rows > 0
        ? rows
        : Double.POSITIVE_INFINITY;
  }

  /**
   * The plan of the starting place, with a partial aggregate in this one. Empty if Spark would then
   * join otherwise, and somebody could tell or lose by it.
   */
  Optional<LogicalPlan> rebuilt(LogicalPlan grouped, PartialAggregate partial) {
    LogicalPlan plan = grouped;
    ExprId id = AggregateInput.partial(plan).orElseThrow();
    for (Descent at = this; at.above != null; at = at.above) {
      PlanNode parent = at.above.node;
      if (parent.plan instanceof Project project) {
        List<Expression> columns = new ArrayList<>(at.above.neededOf(project));
        for (Alias result : partial.results()) {
          columns.add(PartialAggregate.in(plan, result));
        }
        plan = Nodes.project(columns, plan);
      } else {
        Optional<LogicalPlan> next = withChild(at.node, plan, id);
        if (next.isEmpty()) {
          return next;
        }
        plan = next.get();
      }
    }
    return Optional.of(plan);
  }

  /**
   * The parent of a node, with a plan in that node's place which the aggregate {@code id} has
   * shrunk.
   */
  static Optional<LogicalPlan> withChild(PlanNode child, LogicalPlan shrunk, ExprId id) {
    PlanNode parent = requireNonNull(child.parent);
    boolean isSeen =
        parent.plan instanceof Join
            && RowOrder.of(parent).visibility() != RowOrder.Visibility.HIDDEN;
    if (isSeen && parent.isShuffleJoin()) {
      KeepUnfilteredSizes.upTo(parent.plan, id); // Its copies keep the note.
    }
    LogicalPlan plan =
        Trees.withChildren(
            parent.plan,
            parent.children.stream().map(each -> each == child ? shrunk : each.plan).toList());
    boolean shuffles = new PlanNode(plan, null).isShuffleJoin();
    // The cost-based optimizer counts each group once, however many tasks give it.
    return shuffles == parent.isShuffleJoin() || !(shuffles || isSeen || plan.conf().cboEnabled())
        ? Optional.of(plan)
        : Optional.empty();
  }
}
