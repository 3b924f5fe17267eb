package io.faro.sql.joinfilter;

import io.faro.sql.compat.BroadcastKey;
import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.ExecSubqueryExpression;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.InSubqueryExec;
import org.apache.spark.sql.execution.ReusedSubqueryExec;
import org.apache.spark.sql.execution.ScalarSubquery;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SubqueryBroadcastExec;
import org.apache.spark.sql.execution.SubqueryExec;
import scala.Option;

/**
 * Gives each join filter its own operators, after the query's own conditions.
 *
 * <pre>
 * Filter (a > 5 AND faro_may_join(k, Subquery))      FaroJoinFilter faro_may_join(k, faro_keys)
 * +- Scan                                        =>  +- Filter (a > 5)
 *                                                       +- Scan
 * </pre>
 */
final class PlanJoinFilters {
  private PlanJoinFilters() {}

  static SparkPlan in(SparkPlan plan) {
    if (!plan.containsPattern(TreePattern.PLAN_EXPRESSION())) {
      return plan;
    }
    SparkPlan done =
        Trees.replaceInExpressions(
            plan.mapChildren(PlanJoinFilters::in), PlanJoinFilters::withOwnSubquery);
    return done instanceof FilterExec filter ? split(filter) : done;
  }

  private static Optional<Expression> withOwnSubquery(Expression expression) {
    if (!(expression instanceof MayJoin test)) {
      return Optional.empty();
    } else if (test.filter() instanceof DynamicPruningExpression pruning) {
      return fromBroadcast(pruning).map(test::withFilter);
    }
    Expression keys = test.filter() instanceof If gate ? gate.falseValue() : test.filter();
    Optional<SparkPlan> tried =
        test.filter() instanceof If gate ? plannedBySpark(gate.predicate()) : Optional.empty();
    Option<FaroKeysExec.Trial> trial =
        Option.apply(tried.map(FaroKeysExec.Trial::new).orElse(null));
    return plannedBySpark(keys)
        .map(
            plan -> {
              ScalarSubquery subquery = (ScalarSubquery) keys;
              return test.withFilter(
                  subquery.withNewPlan(new FaroKeysExec(nameOf(subquery), plan, trial)));
            });
  }

  /** Empty until Spark has found the join's broadcast. */
  private static Optional<Expression> fromBroadcast(DynamicPruningExpression pruning) {
    if (!(pruning.child() instanceof InSubqueryExec subquery
        && (subquery.plan() instanceof ReusedSubqueryExec reused ? reused.child() : subquery.plan())
            instanceof SubqueryBroadcastExec sparks)) {
      return Optional.empty();
    }
    SparkPlan keys = new BroadcastKeysExec(BroadcastKey.of(sparks), sparks.child());
    Operators.logicalPlanOf(sparks.child()).ifPresent(keys::setLogicalLink);
    return Optional.of(
        new ScalarSubquery(
            new FaroKeysExec(nameOf(subquery), keys, Option.empty()), subquery.exprId()));
  }

  private static String nameOf(ExecSubqueryExpression subquery) {
    return "faro_keys#" + subquery.exprId().id();
  }

  private static Optional<SparkPlan> plannedBySpark(Expression expression) {
    return expression instanceof ScalarSubquery subquery
            && subquery.plan() instanceof SubqueryExec sparks
        ? Optional.of(sparks.child())
        : Optional.empty();
  }

  private static SparkPlan split(FilterExec filter) {
    List<Expression> parts = Trees.conjuncts(filter.condition());
    if (parts.stream().noneMatch(FilterForm::makesUp)
        || (filter.child() instanceof FilterExec
            && !filter.condition().exists(MayJoin.class::isInstance)
            && parts.size() == 1)) {
      return filter;
    }
    // Spark 4 also hands the conditions to a file scan, which would only wait for them and print
    // them.
    SparkPlan input =
        filter.child() instanceof FileSourceScanExec scan
            ? scan.mapExpressions(
                part ->
                    FilterForm.makesUp(part)
                            && !FileTables.readsOnlyPartitions(part, scan.relation())
                        ? Literal$.MODULE$.TrueLiteral()
                        : part)
            : filter.child();
    input.copyTagsFrom(filter.child());
    SparkPlan plan =
        parts.stream()
            .filter(part -> !FilterForm.makesUp(part))
            .reduce(And::new)
            .<SparkPlan>map(own -> new FilterExec(own, input))
            .orElse(input);
    plan.copyTagsFrom(filter);
    for (Expression part : parts) {
      if (FilterForm.makesUp(part)) {
        plan =
            part.exists(MayJoin.class::isInstance)
                ? new FaroJoinFilterExec(part, plan)
                : new FilterExec(part, plan);
        plan.copyTagsFrom(filter); // Adaptive execution finds the logical plan by them.
      }
    }
    return plan;
  }
}
