package io.faro.sql.compat;

import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SQLExecution$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics$;
import org.apache.spark.status.api.v1.ExecutorSummary;
import scala.Function0;

/** The parts of a session and its context that the rules use. */
public final class Sessions {

  private Sessions() {}

  /** Adds a rule to the optimizer's last batch, unless it is there. Spark has no hook for that. */
  public static void optimizeLastWith(SparkSession session, Rule<LogicalPlan> rule) {
    ExperimentalMethods methods = session.sessionState().experimentalMethods();
    synchronized (methods) {
      List<Rule<LogicalPlan>> rules =
          Reflection.list(ExperimentalMethods.class, methods, "extraOptimizations");
      if (rules.stream().noneMatch(rule.getClass()::isInstance)) {
        rules.add(rule);
        var unused =
            Reflection.call(ExperimentalMethods.class, methods, "extraOptimizations_$eq", rules);
      }
    }
  }

  public static SparkSession sessionOf(QueryExecution query) {
    return (SparkSession) Reflection.call(QueryExecution.class, query, "sparkSession");
  }

  /** Runs work for a plan in another thread, as part of the caller's query and job group. */
  @SuppressWarnings("unchecked")
  public static <T> Future<T> submit(SparkPlan plan, ExecutorService threads, Function0<T> work) {
    return (Future<T>)
        Reflection.call(
            SQLExecution$.class,
            SQLExecution$.MODULE$,
            "withThreadLocalCaptured",
            Reflection.call(SparkPlan.class, plan, "session"),
            threads,
            work);
  }

  /** Shows metrics that the driver has set in the SQL tab. */
  public static void postDriverMetrics(SparkContext context, List<SQLMetric> metrics) {
    var unused =
        Reflection.call(
            SQLMetrics$.class,
            SQLMetrics$.MODULE$,
            "postDriverMetricUpdates",
            context,
            context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY()),
            metrics);
  }

  /** The live executors that can run tasks. In local mode that is the driver. */
  public static List<ExecutorSummary> executors(SparkContext context) {
    return Reflection.<ExecutorSummary>list(
            org.apache.spark.status.AppStatusStore.class,
            context.statusStore(),
            "executorList",
            true)
        .stream()
        .filter(executor -> executor.maxTasks() > 0)
        .toList();
  }
}
