package io.faro.bench.fuzz;

import io.faro.harness.Answers;
import io.faro.harness.PlanFacts;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * One run of a query.
 *
 * @param answer empty if it failed
 * @param plan as it ended, or the error
 */
record QueryRun(Optional<String> answer, String plan, long reusedExchanges) {
  static QueryRun of(SparkSession spark, String sql, Map<String, String> settings) {
    settings.forEach(spark.conf()::set);
    try {
      Dataset<Row> query = spark.sql(sql);
      String answer = Answers.digest(query.collectAsList());
      SparkPlan plan = query.queryExecution().executedPlan();
      return new QueryRun(Optional.of(answer), plan.toString(), PlanFacts.reusedExchanges(plan));
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      return new QueryRun(Optional.empty(), ExceptionUtils.getStackTrace(e), 0);
    }
  }
}
