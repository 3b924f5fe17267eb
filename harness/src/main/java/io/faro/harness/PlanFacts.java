package io.faro.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.runtime.BoxedUnit;

/** Counts what a finished query's plan has in it. */
public final class PlanFacts {
  public static final String JOIN_FILTERS = "plan.joinFilters";
  public static final String OWN_SORTS = "plan.ownSorts";
  public static final String COMET_OPERATORS = "plan.cometOperators";
  public static final String SPARK_OPERATORS = "plan.sparkOperators";
  public static final String REUSED_EXCHANGES = "plan.reusedExchanges";
  public static final String PLANNING_MS = "plan.planningMs";

  private static final Pattern ON_ROWS =
      Pattern.compile(
          "(?!Comet)(Faro.*|Scan parquet.*|Filter|Project|Expand|Sort|Exchange|Coalesce|.*Aggregate|.*Join.*)");

  private PlanFacts() {}

  public static Map<String, Long> of(QueryExecution query) {
    List<String> operators = new ArrayList<>();
    visit(query.executedPlan(), operator -> operators.add(operator.nodeName()));
    ToLongFunction<String> count =
        prefix -> operators.stream().filter(name -> name.startsWith(prefix)).count();
    return Map.of(
        JOIN_FILTERS,
        count.applyAsLong("FaroJoinFilter"),
        OWN_SORTS,
        count.applyAsLong("FaroSort"),
        COMET_OPERATORS,
        count.applyAsLong("Comet"),
        SPARK_OPERATORS,
        leftToSpark(query.executedPlan()),
        REUSED_EXCHANGES,
        count.applyAsLong("ReusedExchange"),
        PLANNING_MS,
        Stream.of("optimization", "planning")
            .mapToLong(phase -> query.tracker().phases().apply(phase).durationMs())
            .sum());
  }

  /** The names of a finished plan's operators, without those that collect a filter's keys. */
  public static List<String> operatorsWithSparksSubqueries(SparkPlan plan) {
    List<String> names = new ArrayList<>();
    visit(plan, operator -> names.add(operator.nodeName()));
    subqueries(plan).stream()
        .filter(
            subquery ->
                !subquery.schema().simpleString().contains("faro_keys")
                    && !subquery.getClass().getName().startsWith("io.faro."))
        .forEach(subquery -> names.addAll(operatorsWithSparksSubqueries(subquery)));
    return names;
  }

  /**
   * How many operators of a finished plan and its subqueries work on Spark's rows, and not in
   * Comet.
   */
  public static long leftToSpark(SparkPlan plan) {
    List<String> names = new ArrayList<>();
    visit(plan, operator -> names.add(operator.nodeName()));
    return names.stream().filter(ON_ROWS.asMatchPredicate()).count()
        + subqueries(plan).stream().mapToLong(PlanFacts::leftToSpark).sum();
  }

  /** Those of the main query's operators. */
  public static List<SparkPlan> subqueries(SparkPlan plan) {
    List<SparkPlan> all = new ArrayList<>();
    visit(plan, operator -> all.addAll(Seqs.of(operator, "subqueries", SparkPlan.class)));
    return all;
  }

  /** The operators of the main query, through its stages. */
  private static void visit(SparkPlan plan, Consumer<SparkPlan> visitor) {
    plan.foreach(
        operator -> {
          if (operator instanceof AdaptiveSparkPlanExec adaptive) {
            visit(adaptive.executedPlan(), visitor);
          } else if (operator instanceof QueryStageExec stage) {
            visit(stage.plan(), visitor);
          }
          visitor.accept(operator);
          return BoxedUnit.UNIT;
        });
  }
}
