package io.faro.sql.joinfilter;

import io.faro.sql.compat.Trees;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.ExprId;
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
  private static final Growth NONE = new Growth(Map.of(), 0, false);

  static Growth of(SparkPlan operator, Set<ExprId> filters) {
    if (operator instanceof QueryStageExec stage) {
      return of(stage.plan(), filters);
    } else if (operator instanceof ReusedExchangeExec reused) {
      return of(reused.child(), filters);
    }
    Stream<Growth> children = Trees.children(operator).stream().map(child -> of(child, filters));
    Growth below =
        operator instanceof BaseJoinExec
            ? children.reduce(NONE, Growth::and)
            : children.max(Comparator.comparingDouble(Growth::likely)).orElse(NONE);
    if (operator instanceof BaseAggregateExec) {
      return new Growth(below.factors, below.droppedRows, below.droppedRows > 0);
    }
    return Trees.expressions(operator).stream()
        .flatMap(MayJoin::subqueriesIn)
        .filter(filters::contains)
        .findFirst()
        .map(filter -> below.and(causedBy(operator, filter)))
        .orElse(below);
  }

  private static Growth causedBy(SparkPlan operator, ExprId filter) {
    double dropped = metric(operator, FaroJoinFilterExec.DROPPED);
    double rows = Math.max(1, metric(operator, FaroJoinFilterExec.PASSED));
    // A filter on a partition column keeps a scan from opening files.
    double factor =
        operator instanceof FaroJoinFilterExec
            ? 1 + dropped / rows
            : Math.max(
                1,
                metric(operator, "staticFilesSize") / Math.max(1, metric(operator, "filesSize")));
    return new Growth(Map.of(filter, factor), (factor - 1) * rows, false);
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
