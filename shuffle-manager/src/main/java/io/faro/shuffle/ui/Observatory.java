package io.faro.shuffle.ui;

import io.faro.shuffle.compat.UiTab;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.metrics.FaroSource;
import io.faro.shuffle.metrics.TaskReport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;

/**
 * Where the executors' reports go on the driver: events, the tab, metrics and the last log line.
 */
public final class Observatory {
  private final SparkContext spark;
  private final Counters totals = new Counters();

  public Observatory(SparkContext spark) {
    this.spark = spark;
    spark.env().metricsSystem().registerSource(new FaroSource(List.of(totals::byName)));
    if (spark.ui().isDefined()) {
      ActivityListener listener = new ActivityListener();
      spark.listenerBus().addToStatusQueue(listener);
      UiTab.attach(
          spark.ui().get(),
          ActivityPage.PARAMETER,
          shuffle -> ActivityPage.render(listener.snapshot(), shuffle));
    }
  }

  /** Posts at once: an event that waited could miss the end of the event log. */
  public void add(List<TaskReport> reports) {
    reports.forEach(report -> totals.addAll(report.counters().toArray()));
    spark
        .listenerBus()
        .post(new FaroEvent(FaroEvent.FORMAT, reports.stream().map(Observatory::entry).toList()));
  }

  private static FaroEvent.Entry entry(TaskReport report) {
    Map<String, Long> counters = new LinkedHashMap<>(report.counters().byName());
    counters.values().removeIf(value -> value == 0);
    return new FaroEvent.Entry(
        report.executorId(),
        report.shuffleId(),
        counters,
        report.pinnedBytes(),
        report.budgetBytes());
  }

  public String summary() {
    return new Figures(totals.byName()).summary();
  }
}
