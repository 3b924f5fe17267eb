package io.faro.sql;

import io.faro.sql.compat.Trees;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.execution.BaseSubqueryExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.ReusedSubqueryExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** A physical plan without its ids, and without the operators that only pass rows on. */
public record Outline(
    String name, String detail, List<Outline> subqueries, List<Outline> children) {
  private static final Pattern LEFT_OUT =
      Pattern.compile(
          "Project|Filter|ColumnarToRow|InputAdapter|WholeStageCodegen.*|AQEShuffleRead");

  public static Outline of(SparkPlan plan) {
    return of(plan, new HashSet<>());
  }

  /** A subquery that has been {@code seen} is only named. */
  private static Outline of(SparkPlan plan, Set<SparkPlan> seen) {
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return of(adaptive.executedPlan(), seen);
    } else if (plan instanceof QueryStageExec stage) {
      return of(stage.plan(), seen);
    } else if (plan instanceof ReusedSubqueryExec reused) {
      return of(reused.child(), seen);
    } else if (plan instanceof BaseSubqueryExec && !seen.add(plan.canonicalized())) {
      return new Outline("ReusedSubquery", "", List.of(), List.of());
    }
    List<Outline> subqueries =
        list(plan.subqueries()).stream().map(each -> of(each, seen)).toList();
    List<Outline> children = Trees.children(plan).stream().map(each -> of(each, seen)).toList();
    return subqueries.isEmpty() && LEFT_OUT.matcher(plan.nodeName()).matches()
        ? children.get(0)
        : new Outline(plan.nodeName().split(" ", -1)[0], detail(plan), subqueries, children);
  }

  private static String detail(SparkPlan plan) {
    if (plan instanceof FileSourceScanExec scan) {
      return scan.relation().location().rootPaths().head().getName();
    } else if (plan instanceof BaseJoinExec join) {
      return join.joinType().getClass().getSimpleName().replace("$", "")
          + " "
          + names(join.leftKeys(), Outline::columns);
    } else if (plan instanceof BaseAggregateExec aggregate) {
      return names(aggregate.groupingExpressions(), key -> columns((Expression) key))
          + " "
          + names(aggregate.aggregateExpressions(), Outline::function);
    }
    return plan.nodeName().startsWith("Faro") ? names(plan.expressions(), Outline::columns) : "";
  }

  private static String function(AggregateExpression call) {
    return call.aggregateFunction().prettyName();
  }

  private static String columns(Expression value) {
    return Trees.descendants(value).stream()
        .flatMap(
            part -> part instanceof Attribute column ? Stream.of(column.name()) : Stream.empty())
        .distinct()
        .collect(Collectors.joining("+"))
        .replaceAll("#\\d+L?", "");
  }

  private static <T> String names(Seq<T> parts, Function<T, String> name) {
    return list(parts).stream().map(name).toList().toString();
  }

  private static <T> List<T> list(Seq<T> parts) {
    return CollectionConverters.asJava(parts);
  }

  /** On one line and without subqueries, such as {@code Sort(Exchange(Range))}. */
  public String shape() {
    return children.isEmpty()
        ? name
        : children.stream().map(Outline::shape).collect(Collectors.joining(", ", name + "(", ")"));
  }

  /** One line for each operator. */
  @Override
  public String toString() {
    return (name + " " + detail).strip()
        + "\n"
        + Stream.concat(subqueries.stream(), children.stream())
            .map(below -> below.toString().indent(1))
            .collect(Collectors.joining());
  }
}
