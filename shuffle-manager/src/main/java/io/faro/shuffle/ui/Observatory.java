package io.faro.shuffle.ui;

import io.faro.shuffle.compat.UiTab;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.metrics.FaroSource;
import io.faro.shuffle.metrics.TaskReport;
import java.util.List;
import org.apache.spark.SparkContext;
import org.slf4j.LoggerFactory;

/**
 * Where the executors' reports go on the driver: events, the tab, metrics and the last log line.
 */
public final class Observatory {
  private final Counters totals = new Counters();
  private final EventBatcher events;

  public Observatory(SparkContext spark) {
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
      LoggerFactory.getLogger(Observatory.class)
          .warn("Faro serves shuffles, but cannot show its tab on this build of Spark", e);
    }
  }

  public void add(TaskReport report) {
    totals.addAll(report.counters().toArray());
    events.add(report);
  }

  public Counters totals() {
    return totals;
  }

  public String summary() {
    return new Figures(totals.byName()).summary();
  }
}
