package io.faro.sql.join;

import io.faro.spark.compat.SparkConfig;
import io.faro.sql.compat.Sessions;
import org.apache.spark.SparkContext;
import org.apache.spark.status.api.v1.ExecutorSummary;
import org.apache.spark.status.api.v1.MemoryMetrics;

/** How much memory a task can count on for hash tables, which cannot spill. */
final class TaskMemory {
  /** Far below the limits of Spark's tables, whatever the heap. */
  private static final long MOST_BYTES = 2L << 30;

  private TaskMemory() {}

  /**
   * Cached blocks may hold their protected part of the pool. Of the rest, Spark promises each task
   * half of an even share, or all if it runs alone. This is the least such amount of any executor,
   * or 0 if none is known.
   */
  static long guaranteedBytes(SparkContext context) {
    double unprotected =
        1 - new SparkConfig(context.conf()).number("spark.memory.storageFraction").doubleValue();
    return Sessions.executors(context).stream()
        .mapToLong(
            executor -> {
              double divisor = executor.maxTasks() == 1 ? 1 : 2.0 * executor.maxTasks();
              return Math.min(
                  MOST_BYTES, (long) (unprotected * (double) poolBytes(executor) / divisor));
            })
        .min()
        .orElse(0);
  }

  /** With off-heap memory, one of Spark's tables lies on the heap and is charged off it. */
  private static long poolBytes(ExecutorSummary executor) {
    if (executor.memoryMetrics().isEmpty()) {
      return 0;
    }
    MemoryMetrics memory = executor.memoryMetrics().get();
    return memory.totalOffHeapStorageMemory() > 0
        ? Math.min(memory.totalOnHeapStorageMemory(), memory.totalOffHeapStorageMemory())
        : memory.totalOnHeapStorageMemory();
  }
}
