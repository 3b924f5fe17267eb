package io.faro.sql.sizes;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.plan.AggregateInput;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * How many more rows an operator that has run would have given without some filters.
 *
 * @param factors by the subquery of each filter, since one filter may thin out both sides of a join
 * @param isGrouped whether an aggregate lies on the way, whose groups can be of any size
 */
record Growth(Map<ExprId, Double> factors, double droppedRows, boolean isGrouped) {
  /** By this factor a guess at a table's rows may be too high. */
  private static final double MOST_ERROR_IN_ROWS = 2;

  private static final Growth NONE = new Growth(Map.of(), 0, false);

  static Growth of(SparkPlan operator, Set<ExprId> filters) {
    if (operator instanceof QueryStageExec stage) {
      return of(stage.plan(), filters);
    } else if (operator instanceof ReusedExchangeExec reused) {
      return of(reused.child(), filters);
    }
    Stream<Growth> children = Trees.children(operator).stream().map(child -> of(child, filters));
    Growth below =
        isLike(operator, BaseJoinExec.class)
            ? children.reduce(NONE, Growth::and)
            : children.max(Comparator.comparingDouble(Growth::likely)).orElse(NONE);
    Optional<ExprId> partial = linkOf(operator).flatMap(AggregateInput::partial);
    if (partial.isPresent()) {
      return filters.contains(partial.get())
          ? below.and(shrunk(partial.get(), rowsInto(operator), rows(operator)))
          : below;
    } else if (isLike(operator, BaseAggregateExec.class)
        || linkOf(operator).filter(Aggregate.class::isInstance).isPresent()) {
      return new Growth(below.factors, below.droppedRows, below.droppedRows > 0);
    }
    return Trees.expressions(operator).stream()
        .flatMap(expression -> Trees.descendants(expression).stream())
        .flatMap(
            part ->
                part instanceof PlanExpression<?> subquery
                    ? Stream.of(subquery.exprId())
                    : Stream.empty())
        .filter(filters::contains)
        .findFirst()
        .map(filter -> below.and(causedBy(operator, filter)))
        .orElse(below);
  }

  /** Whether it is of a class, or is Comet's operator in place of one. */
  private static boolean isLike(SparkPlan operator, Class<?> type) {
    return type.isInstance(operator)
        || IntStream.range(0, operator.productArity())
            .mapToObj(operator::productElement)
            .anyMatch(field -> type.isInstance(field) && !Trees.children(operator).contains(field));
  }

  private static Optional<LogicalPlan> linkOf(SparkPlan operator) {
    return operator.logicalLink().isDefined()
        ? Optional.of(operator.logicalLink().get())
        : Optional.empty();
  }

  private static Growth causedBy(SparkPlan operator, ExprId filter) {
    double rows = Math.max(1, rows(operator));
    if (Trees.children(operator).isEmpty()) {
      // A filter on a partition column keeps a scan from opening files.
      return shrunk(
          filter,
          rows * metric(operator, "staticFilesSize") / Math.max(1, metric(operator, "filesSize")),
          rows);
    }
    SparkPlan input = Trees.children(operator).get(0);
    return shrunk(filter, rows(input) * skippedByRange(input), rows);
  }

  /**
   * How many more rows a scan might have read without a filter's range. Nobody counts the row
   * groups that it skips.
   */
  private static double skippedByRange(SparkPlan input) {
    if (!Trees.children(input).isEmpty()) {
      return skippedByRange(Trees.children(input).get(0));
    } else if (input instanceof FileSourceScanExec scan
        && Operators.dataFilters(scan).stream()
            .anyMatch(part -> part.containsPattern(TreePattern.PLAN_EXPRESSION()))) {
      double factor =
          Estimates.rowsIn(metric(scan, "filesSize"), scan.relation().dataSchema())
              / Math.max(1, rows(scan));
      return factor > MOST_ERROR_IN_ROWS ? factor : 1;
    }
    return 1;
  }

  private static Growth shrunk(ExprId filter, double from, double to) {
    return new Growth(
        Map.of(filter, Math.max(1, from / Math.max(1, to))), Math.max(0, from - to), false);
  }

  /** An aggregate has an operator for each of its steps. */
  private static double rowsInto(SparkPlan step) {
    SparkPlan input = Trees.children(step).get(0);
    return linkOf(input).equals(linkOf(step)) ? rowsInto(input) : rows(input);
  }

  /** By Spark's name for the metric, or by Comet's. */
  private static double rows(SparkPlan operator) {
    if (operator instanceof QueryStageExec stage) {
      return rows(stage.plan());
    }
    return Stream.of("output_rows", "numOutputRows", "shuffleRecordsWritten")
        .filter(name -> operator.metrics().contains(name))
        .findFirst()
        .map(name -> metric(operator, name))
        .orElseGet(() -> Trees.children(operator).stream().mapToDouble(Growth::rows).sum());
  }

  private static double metric(SparkPlan operator, String name) {
    return operator.metrics().contains(name) ? (double) operator.longMetric(name).value() : 0;
  }

  private Growth and(Growth other) {
    Map<ExprId, Double> all = new HashMap<>(factors);
    other.factors.forEach((filter, factor) -> all.merge(filter, factor, Math::max));
    return new Growth(all, droppedRows + other.droppedRows, isGrouped || other.isGrouped);
  }

  /** The factor if dropped rows are like the others. */
  double likely() {
    return factors.values().stream().sorted().reduce(1.0, (a, b) -> a * b);
  }

  /** The factor if each dropped row would have been a group of its own. */
  double atMost(double rows) {
    return Math.max(likely(), isGrouped ? 1 + droppedRows / Math.max(1, rows) : 1);
  }
}
