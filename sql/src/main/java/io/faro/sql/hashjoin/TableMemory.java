package io.faro.sql.hashjoin;

import io.faro.spark.compat.SparkConfig;
import io.faro.sql.compat.Sessions;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.status.api.v1.ExecutorSummary;
import org.apache.spark.status.api.v1.MemoryMetrics;

/**
 * What a task can count on for hash tables, which cannot spill, on the worst executor.
 *
 * @param forTables 0 if no executor is known
 * @param pageBytes the size of the pages in which executors lend memory
 */
record TableMemory(long forTables, long pageBytes) {
  /** Far below the limits of Spark's tables, whatever the heap. */
  private static final long MOST_BYTES = 2L << 30;

  /** The task's other operators can spill for each other, but one must get a page and an index. */
  private static final double SPARE_PAGES = 1.25;

  static TableMemory of(SparkContext context) {
    return Sessions.executors(context).stream()
        .filter(executor -> executor.memoryMetrics().isDefined())
        .map(executor -> of(executor, context.conf()))
        .reduce(
            (one, other) ->
                new TableMemory(
                    Math.min(one.forTables, other.forTables),
                    Math.max(one.pageBytes, other.pageBytes)))
        .orElse(new TableMemory(0, 0));
  }

  /**
   * Cached blocks may hold their protected part of the pool. Of the rest, Spark promises each task
   * half of an even share, or all if it runs alone.
   */
  private static TableMemory of(ExecutorSummary executor, SparkConf conf) {
    MemoryMetrics memory = executor.memoryMetrics().get();
    long heap = memory.totalOnHeapStorageMemory();
    long charged =
        memory.totalOffHeapStorageMemory() > 0 ? memory.totalOffHeapStorageMemory() : heap;
    double unprotected =
        1 - new SparkConfig(conf).number("spark.memory.storageFraction").doubleValue();
    // Spark's page is a sixteenth of a core's share, as a power of two from 1 to 64 MB.
    long share = (long) (unprotected * (double) charged) / executor.totalCores() / 16;
    long pageBytes =
        conf.getSizeAsBytes(
            "spark.buffer.pageSize",
            Math.max(1 << 20, Math.min(64 << 20, Long.highestOneBit(2 * share))));
    double divisor = executor.maxTasks() == 1 ? 1 : 2.0 * executor.maxTasks();
    // With off-heap memory, one of Spark's tables lies on the heap and is charged off it.
    double promised =
        Math.min((double) MOST_BYTES, unprotected * (double) Math.min(heap, charged) / divisor);
    return new TableMemory((long) (promised - SPARE_PAGES * (double) pageBytes), pageBytes);
  }
}
