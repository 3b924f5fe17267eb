package io.faro.shuffle.ui;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.metrics.FaroSource;
import io.faro.shuffle.metrics.TaskReport;
import io.faro.spark.compat.UiTab;
import io.faro.spark.driver.DriverEndpoint;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Where the executors' reports go on the driver: events, the tab, metrics and the last log line.
 */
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
    DriverMetrics metrics = current;
    if (metrics == null || metrics.endpoint.rpcEnv() != env.rpcEnv()) {
      return new Counters().byName();
    }
    metrics.endpoint.awaitReports();
    return metrics.totals.byName();
  }

  private DriverMetrics(SparkContext spark) {
    endpoint = DriverEndpoint.of(spark.env());
    events = new EventBatcher(event -> spark.listenerBus().post(event), System::nanoTime);
    try {
      spark.listenerBus().addToManagementQueue(events);
      spark.env().metricsSystem().registerSource(new FaroSource(List.of(totals::byName)));
      if (spark.ui().isDefined()) {
        ActivityListener listener = new ActivityListener();
        spark.listenerBus().addToStatusQueue(listener);
        UiTab.attach(
            spark.ui().get(),
            ActivityPage.PARAMETER,
            shuffle -> ActivityPage.render(listener.snapshot(), shuffle));
      }
    } catch (RuntimeException | LinkageError e) {
      LoggerFactory.getLogger(DriverMetrics.class)
          .warn("Faro serves shuffles, but cannot show its tab on this build of Spark", e);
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
