package io.faro.bench.app;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Measures a job: its time, the executors' CPU, and what it adds to the counters. */
final class Meter {
  private static final int MAX_PROBES = 10;

  private final SparkSession spark;
  private final JavaSparkContext context;
  private final Tallies tallies;

  Meter(SparkSession spark) {
    this.spark = spark;
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    tallies = new Tallies(spark.sparkContext());
    cpuNanosByExecutor();
  }

  Run measure(Supplier<String> job) {
    Map<String, Long> before = tallies.now();
    Map<String, Long> cpuBefore = cpuNanosByExecutor();
    long startNanos = System.nanoTime();
    String answer = job.get();
    long wallNanos = System.nanoTime() - startNanos;
    long cpuNanos =
        cpuNanosByExecutor().entrySet().stream()
            .mapToLong(after -> after.getValue() - cpuBefore.getOrDefault(after.getKey(), 0L))
            .sum();
    return new Run(answer, wallNanos / 1e9, cpuNanos / 1e9, tallies.since(before));
  }

  /**
   * A task on every core asks its process. Tasks may bunch, so it tries until all have answered.
   */
  private Map<String, Long> cpuNanosByExecutor() {
    int executors = Math.max(1, spark.sparkContext().statusTracker().getExecutorInfos().length - 1);
    Map<String, Long> found = new HashMap<>();
    for (int probe = 0; probe < MAX_PROBES && found.size() < executors; probe++) {
      int tasks = context.defaultParallelism();
      context
          .parallelize(Collections.nCopies(tasks, 0), tasks)
          .map(
              ignored ->
                  new Tuple2<>(
                      SparkEnv.get().executorId(),
                      ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos()))
          .collect()
          .forEach(answer -> found.merge(answer._1(), answer._2(), Math::max));
    }
    if (found.size() < executors) {
      throw new IllegalStateException(
          "Only "
              + found.size()
              + " of "
              + executors
              + " executors told their CPU time; keep their number fixed");
    }
    return found;
  }
}
