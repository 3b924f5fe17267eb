package io.faro.soak.sql;

import io.faro.harness.MetricsListener;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Measures the tasks of one job, and counts what Faro's rules say about it. */
final class TaskMeasures extends SparkListener {
  private static final Pattern FIRED = Pattern.compile("rule=(\\w+), outcome=fired");

  final Set<String> firedRules = ConcurrentHashMap.newKeySet();
  private final Map<Measure, Long> measures = new ConcurrentHashMap<>();

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    TaskMetrics task = end.taskMetrics();
    if (task != null) {
      measures.merge(Measure.PEAK_BYTES, task.peakExecutionMemory(), Math::max);
      add(Measure.SHUFFLED_ROWS, task.shuffleWriteMetrics().recordsWritten());
      add(Measure.FETCHED_ROWS, task.shuffleReadMetrics().recordsRead());
      add(Measure.SCANNED_BYTES, task.inputMetrics().bytesRead());
      add(Measure.SPILLED_BYTES, MetricsListener.sqlMetric(end.taskInfo(), "spill size"));
      add(
          Measure.DROPPED_ROWS,
          MetricsListener.sqlMetric(end.taskInfo(), "number of rows dropped"));
    }
  }

  /** By their text, since stock Spark has no class for these events. */
  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event.getClass().getSimpleName().equals("RuleEvent")) {
      String text = event.toString();
      FIRED.matcher(text).results().forEach(rule -> firedRules.add(rule.group(1)));
      add(Measure.FILTERS_GIVEN_UP, text.contains("outcome=gaveUp") ? 1 : 0);
    }
  }

  void add(Measure measure, long amount) {
    measures.merge(measure, amount, Long::sum);
  }

  Map<Measure, Long> all() {
    return new TreeMap<>(measures);
  }
}
