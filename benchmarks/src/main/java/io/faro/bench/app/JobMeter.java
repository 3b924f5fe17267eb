package io.faro.bench.app;

import io.faro.harness.EveryExecutor;
import io.faro.harness.MetricsListener;
import io.faro.harness.Run;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Measures a job: its time, the executors' CPU, and what it adds to the counters. */
final class JobMeter {

  private final JavaSparkContext context;
  private final MetricsListener tallies;

  JobMeter(SparkSession spark) {

    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    tallies = new MetricsListener(spark.sparkContext());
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

  private Map<String, Long> cpuNanosByExecutor() {
    return EveryExecutor.ask(
        context, () -> ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos());
  }
}
