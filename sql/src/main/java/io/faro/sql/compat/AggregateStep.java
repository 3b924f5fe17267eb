package io.faro.sql.compat;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Final$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.aggregate.PartialMerge$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;

/**
 * The parts of one of the operators in which Spark runs an aggregate.
 *
 * @param values the attribute that stands for each call's result in the {@code results}
 */
public record AggregateStep(
    BaseAggregateExec operator,
    List<Expression> keys,
    List<AggregateExpression> calls,
    List<Attribute> values,
    List<Expression> results) {
  /** Empty for any other operator, and for the aggregate of objects. */
  public static Optional<AggregateStep> of(SparkPlan plan) {
    if (!(plan instanceof HashAggregateExec || plan instanceof SortAggregateExec)) {
      return Optional.empty();
    }
    Class<?> type = plan.getClass();
    return Optional.of(
        new AggregateStep(
            (BaseAggregateExec) plan,
            Reflection.list(type, plan, "groupingExpressions"),
            Reflection.list(type, plan, "aggregateExpressions"),
            Reflection.list(type, plan, "aggregateAttributes"),
            Reflection.list(type, plan, "resultExpressions")));
  }

  public SparkPlan plan() {
    return (SparkPlan) operator;
  }

  public SparkPlan child() {
    return Trees.children(plan()).get(0);
  }

  /** Whether all rows of a group are in one task, so that others may count on one row for each. */
  public boolean isClustered() {
    return operator.requiredChildDistributionExpressions().isDefined();
  }

  public List<Attribute> keyColumns() {
    return keys.stream().map(key -> ((NamedExpression) key).toAttribute()).toList();
  }

  /** Whether its rows have the calls' states, for a later step. */
  public boolean givesBuffers() {
    return calls.stream()
        .anyMatch(call -> call.mode() instanceof Partial$ || call.mode() instanceof PartialMerge$);
  }

  public static boolean readsBuffers(AggregateExpression call) {
    return call.mode() instanceof PartialMerge$ || call.mode() instanceof Final$;
  }

  public static List<Attribute> buffer(AggregateFunction function) {
    return Reflection.list(AggregateFunction.class, function, "aggBufferAttributes");
  }

  /** How Spark merges two states. */
  public static List<Expression> merging(DeclarativeAggregate function) {
    return Reflection.list(DeclarativeAggregate.class, function, "mergeExpressions");
  }
}
