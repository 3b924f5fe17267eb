package io.faro.harness;

import io.faro.shuffle.FaroMetrics;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskInfo;

/** Adds up Spark's task metrics, and joins Faro's counters to them. */
public final class MetricsListener extends SparkListener {
  private static final long LISTENER_WAIT_MS = 60_000;

  private final SparkContext context;
  private final Map<String, Long> taskTotals = new ConcurrentHashMap<>();

  public MetricsListener(SparkContext context) {
    this.context = context;
    context.addSparkListener(this);
  }

  public Map<String, Long> now() {
    try {
      context.listenerBus().waitUntilEmpty(LISTENER_WAIT_MS);
    } catch (TimeoutException e) {
      throw new IllegalStateException("Spark's events are late", e);
    }
    Map<String, Long> all = new TreeMap<>(taskTotals);
    if (Stream.of("spark.shuffle.manager", "spark.plugins")
        .anyMatch(key -> context.getConf().get(key, "").contains("io.faro."))) {
      all.putAll(FaroMetrics.snapshot());
    }
    return all;
  }

  /** What has grown. The counters of Faro's start stay whole, since they belong to no one job. */
  public Map<String, Long> since(Map<String, Long> before) {
    Map<String, Long> added = now();
    added.replaceAll(
        (name, value) -> name.startsWith("start.") ? value : value - before.getOrDefault(name, 0L));
    added.values().removeIf(value -> value == 0);
    return added;
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    taskTotals.merge(Run.FAILED_TASKS, end.taskInfo().failed() ? 1L : 0L, Long::sum);
    taskTotals.merge(Run.KILLED_TASKS, end.taskInfo().killed() ? 1L : 0L, Long::sum);
    taskTotals.merge(
        Run.DROPPED_ROWS, sqlMetric(end.taskInfo(), "number of rows dropped"), Long::sum);
    TaskMetrics metrics = end.taskMetrics();
    if (metrics != null) {
      Map.of(
              Run.WRITTEN_BYTES, metrics.shuffleWriteMetrics().bytesWritten(),
              Run.WRITTEN_RECORDS, metrics.shuffleWriteMetrics().recordsWritten(),
              Run.LOCAL_BYTES, metrics.shuffleReadMetrics().localBytesRead(),
              Run.REMOTE_BYTES, metrics.shuffleReadMetrics().remoteBytesRead(),
              Run.READ_RECORDS, metrics.shuffleReadMetrics().recordsRead(),
              Run.READ_BLOCKS, metrics.shuffleReadMetrics().totalBlocksFetched(),
              Run.SPILLED_BYTES, metrics.diskBytesSpilled())
          .forEach((name, value) -> taskTotals.merge(name, value, Long::sum));
    }
  }

  /** The sum of a task's SQL metrics of this name. */
  public static long sqlMetric(TaskInfo task, String name) {
    return Seqs.of(task, "accumulables", AccumulableInfo.class).stream()
        .filter(metric -> metric.name().contains(name) && metric.update().isDefined())
        .mapToLong(metric -> Long.parseLong(metric.update().get().toString()))
        .sum();
  }
}
