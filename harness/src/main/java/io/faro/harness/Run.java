package io.faro.harness;

import java.util.Map;
import java.util.TreeMap;

/**
 * One run of a workload.
 *
 * @param cpuSeconds of the executors' whole processes, collectors and compilers included
 * @param counters what the run added to Spark's task metrics and, but for those of its start, to
 *     Faro's counters
 */
public record Run(
    String answer, double wallSeconds, double cpuSeconds, Map<String, Long> counters) {
  public static final String WRITTEN_BYTES = "spark.shuffleBytesWritten";
  public static final String WRITTEN_RECORDS = "spark.recordsWritten";
  public static final String READ_RECORDS = "spark.recordsRead";
  public static final String READ_BLOCKS = "spark.blocksFetched";
  public static final String FAILED_TASKS = "spark.failedTasks";
  public static final String KILLED_TASKS = "spark.killedTasks";
  public static final String LOCAL_BYTES = "spark.localBytesRead";
  public static final String REMOTE_BYTES = "spark.remoteBytesRead";
  public static final String SPILLED_BYTES = "spark.diskBytesSpilled";
  public static final String SERVING_NANOS = "serving.cpuNanos";
  public static final String DROPPED_ROWS = "sql.droppedRows";

  public Run with(Map<String, Long> more) {
    Map<String, Long> all = new TreeMap<>(counters);
    all.putAll(more);
    return new Run(answer, wallSeconds, cpuSeconds, all);
  }

  public long counter(String name) {
    return counters.getOrDefault(name, 0L);
  }
}
