package io.faro.harness;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.runtime.BoxedUnit;

/** Counts what a finished query's plan has in it. */
public final class PlanFacts {
  public static final String JOIN_FILTERS = "plan.joinFilters";
  public static final String HASH_JOINS = "plan.hashJoins";
  public static final String COMET_OPERATORS = "plan.cometOperators";
  public static final String REUSED_EXCHANGES = "plan.reusedExchanges";
  public static final String PLANNING_MS = "plan.planningMs";

  private PlanFacts() {}

  public static Map<String, Long> of(QueryExecution query) {
    List<String> operators = new ArrayList<>();
    addOperators(query.executedPlan(), operators);
    ToLongFunction<String> count =
        prefix -> operators.stream().filter(name -> name.startsWith(prefix)).count();
    return Map.of(
        JOIN_FILTERS, count.applyAsLong("FaroJoinFilter"),
        HASH_JOINS, count.applyAsLong("ShuffledHashJoin"),
        COMET_OPERATORS, count.applyAsLong("Comet"),
        REUSED_EXCHANGES, count.applyAsLong("ReusedExchange"),
        PLANNING_MS,
            Stream.of("optimization", "planning")
                .mapToLong(phase -> query.tracker().phases().apply(phase).durationMs())
                .sum());
  }

  /** In a plan without adaptive execution, where reuse does not depend on timing. Otherwise 0. */
  public static long reusedExchanges(SparkPlan plan) {
    List<String> operators = new ArrayList<>();
    plan.foreach(
        operator -> {
          operators.add(operator.nodeName());
          return BoxedUnit.UNIT;
        });
    return Collections.frequency(operators, "ReusedExchange");
  }

  /** Those of the main query, through its stages. */
  private static void addOperators(SparkPlan plan, List<String> names) {
    plan.foreach(
        operator -> {
          if (operator instanceof AdaptiveSparkPlanExec adaptive) {
            addOperators(adaptive.executedPlan(), names);
          } else if (operator instanceof QueryStageExec stage) {
            addOperators(stage.plan(), names);
          }
          names.add(operator.nodeName());
          return BoxedUnit.UNIT;
        });
  }
}
