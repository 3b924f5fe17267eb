package io.faro.shuffle.ui;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.metrics.TaskReport;
import io.faro.spark.driver.DriverEndpoint;
import io.faro.spark.metrics.FaroSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Where the executors' reports go on the driver: events, metrics and the last log line. */
public final class DriverMetrics {
  /** A process runs one application at a time. */
  private static volatile @Nullable DriverMetrics current;

  private final DriverEndpoint endpoint;
  private final Counters totals = new Counters();
  private final EventBatcher events;

  /** Starts to take the reports of this application's executors. */
  public static DriverMetrics start(SparkContext spark) {
    DriverMetrics metrics = new DriverMetrics(spark);
    metrics.endpoint.reportTo(message -> metrics.add(TaskReport.fromMessage(message)));
    current = metrics;
    return metrics;
  }

  /** The counters of all tasks that have ended, which are zero if Faro serves no shuffle there. */
  public static Map<String, Long> totalsOf(SparkEnv env) {
    return upToDate(env).map(metrics -> metrics.totals).orElseGet(Counters::new).byName();
  }

  /** Puts the reports of all tasks that have ended on Spark's listener bus. */
  static void postReports(SparkEnv env) {
    upToDate(env).ifPresent(metrics -> metrics.events.post());
  }

  private static Optional<DriverMetrics> upToDate(SparkEnv env) {
    Optional<DriverMetrics> found =
        Optional.ofNullable(current).filter(metrics -> metrics.endpoint.rpcEnv() == env.rpcEnv());
    found.ifPresent(metrics -> metrics.endpoint.awaitReports());
    return found;
  }

  private DriverMetrics(SparkContext spark) {
    endpoint = DriverEndpoint.of(spark.env());
    events = new EventBatcher(event -> spark.listenerBus().post(event), System::nanoTime);
    try {
      spark.listenerBus().addToManagementQueue(events);
      spark.env().metricsSystem().registerSource(new FaroSource(List.of(totals::byName)));
    } catch (RuntimeException | LinkageError e) {
      LoggerFactory.getLogger(DriverMetrics.class)
          .warn("Faro serves shuffles, but cannot publish its metrics on this build of Spark", e);
    }
  }

  private void add(TaskReport report) {
    totals.addAll(report.counters().toArray());
    events.add(report);
  }

  public String summary() {
    return new CounterText(totals.byName()).summary();
  }
}
