package io.faro.sql.compat;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExpressionSet;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import scala.Option;
import scala.runtime.BoxedUnit;

/** Reads the parts of plans and expressions that are sequences. */
public final class Trees {

  private Trees() {}

  public static <T extends TreeNode<T>> List<T> children(T node) {
    return Reflection.list(TreeNode.class, node, "children");
  }

  /** The node itself if no child has changed. */
  public static LogicalPlan withChildren(LogicalPlan plan, List<LogicalPlan> children) {
    return (LogicalPlan) Reflection.call(TreeNode.class, plan, "withNewChildren", children);
  }

  public static List<Attribute> output(QueryPlan<?> plan) {
    return Reflection.list(QueryPlan.class, plan, "output");
  }

  public static List<Expression> expressions(QueryPlan<?> plan) {
    return Reflection.list(QueryPlan.class, plan, "expressions");
  }

  public static List<Expression> results(Project project) {
    return Reflection.list(Project.class, project, "projectList");
  }

  public static List<Expression> results(Aggregate aggregate) {
    return Reflection.list(Aggregate.class, aggregate, "aggregateExpressions");
  }

  /** What an aggregate groups by or a window partitions by. Empty for any other node. */
  public static List<Expression> groupKeys(LogicalPlan plan) {
    if (plan instanceof Aggregate) {
      return Reflection.list(Aggregate.class, plan, "groupingExpressions");
    } else if (plan instanceof Window) {
      return Reflection.list(Window.class, plan, "partitionSpec");
    }
    return plan instanceof WindowGroupLimit
        ? Reflection.list(WindowGroupLimit.class, plan, "partitionSpec")
        : List.of();
  }

  public static <T> Optional<T> tag(TreeNode<?> node, TreeNodeTag<T> tag) {
    Option<T> value = node.getTagValue(tag);
    return value.isDefined() ? Optional.of(value.get()) : Optional.empty();
  }

  public static List<Expression> members(ExpressionSet set) {
    List<Expression> members = new ArrayList<>();
    set.iterator().foreach(members::add);
    return members;
  }

  /** The node and all below it, parents first. */
  public static <T extends TreeNode<T>> List<T> descendants(T node) {
    List<T> all = new ArrayList<>();
    node.foreach(
        each -> {
          all.add(each);
          return BoxedUnit.UNIT;
        });
    return all;
  }

  /** Replaces the topmost parts for which there is a replacement. */
  public static Expression replace(
      Expression expression, Function<Expression, Optional<Expression>> replacement) {
    return replacement
        .apply(expression)
        .orElseGet(() -> expression.mapChildren(child -> replace(child, replacement)));
  }

  public static <T extends QueryPlan<T>> T replaceInExpressions(
      T plan, Function<Expression, Optional<Expression>> replacement) {
    return plan.mapExpressions(expression -> replace(expression, replacement));
  }

  /** The expression with positions in this plan's rows in place of its columns. */
  public static Expression bound(Expression expression, QueryPlan<?> input) {
    return bound(expression, output(input));
  }

  public static Expression bound(Expression expression, List<Attribute> columns) {
    List<ExprId> ids = columns.stream().map(Attribute::exprId).toList();
    return replace(
        expression,
        part ->
            part instanceof Attribute column
                ? Optional.of(ids.indexOf(column.exprId()))
                    .map(i -> new BoundReference(i, column.dataType(), columns.get(i).nullable()))
                : Optional.empty());
  }

  /** The parts of a condition that are joined by AND. */
  public static List<Expression> conjuncts(Expression condition) {
    return condition instanceof And and
        ? Stream.concat(conjuncts(and.left()).stream(), conjuncts(and.right()).stream()).toList()
        : List.of(condition);
  }

  public static List<List<Expression>> projections(Expand expand) {
    return Reflection.<scala.collection.Seq<Expression>>list(Expand.class, expand, "projections")
        .stream()
        .map(Reflection::list)
        .toList();
  }

  /** The values by which Spark shuffles or hashes one child of a join. Empty if it has none. */
  @SuppressWarnings("unchecked")
  public static List<Expression> shuffleKeys(Join join, int child) {
    Option<? extends scala.Product> parts = ExtractEquiJoinKeys.unapply(join);
    return parts.isEmpty()
        ? List.of()
        : Reflection.list((scala.collection.Seq<Expression>) parts.get().productElement(1 + child));
  }

  public static List<SortOrder> order(Window window) {
    return Reflection.list(Window.class, window, "orderSpec");
  }

  /** Those of a plan's columns that some expressions read, in the plan's order. */
  public static List<Attribute> columnsIn(QueryPlan<?> plan, List<? extends Expression> values) {
    Set<ExprId> read = new HashSet<>();
    values.forEach(
        value -> value.references().iterator().foreach(column -> read.add(column.exprId())));
    return output(plan).stream().filter(column -> read.remove(column.exprId())).toList();
  }

  /** The values in a form that is equal for equal plans, whatever their columns' ids. */
  public static List<Expression> positions(List<Expression> values, QueryPlan<?> input) {
    return values.stream().map(value -> bound(value, input).canonicalized()).toList();
  }
}
