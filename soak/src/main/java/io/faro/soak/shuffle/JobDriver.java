package io.faro.soak.shuffle;

import io.faro.harness.EveryExecutor;
import io.faro.harness.MetricsListener;
import io.faro.harness.Replies;
import io.faro.soak.shuffle.job.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** Answers each job's seed with an {@link Attempt}. */
public final class JobDriver {
  /** Written to clear_refs, it sets VmHWM to the present RSS. */
  private static final String RESET_PEAK = "5";

  private final SparkSession spark;
  private final MetricsListener tallies;
  private final List<Path> executors;

  private JobDriver(SparkSession spark) {
    this.spark = spark;
    tallies = new MetricsListener(spark.sparkContext());
    executors =
        EveryExecutor.processIds(JavaSparkContext.fromSparkContext(spark.sparkContext()))
            .values()
            .stream()
            .map(id -> Path.of("/proc", id.toString()))
            .toList();
  }

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("faro-soak").getOrCreate()) {
      Replies.serve(Long.class, new JobDriver(spark)::attempt);
    }
  }

  private Attempt attempt(long seed) throws IOException {
    Job job = Job.of(seed);
    System.err.println("Job " + seed + ", " + job);
    Map<String, Long> before = tallies.now();
    for (Path executor : executors) {
      Files.writeString(executor.resolve("clear_refs"), RESET_PEAK);
    }
    long startNanos = System.nanoTime();
    String answer;
    try {
      answer = job.answer(spark);
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      String trace = ExceptionUtils.getStackTrace(e);
      System.err.print(trace);
      return Attempt.failed(trace.lines().findFirst().orElseThrow());
    }
    double seconds = (System.nanoTime() - startNanos) / 1e9;
    Attempt attempt =
        new Attempt(Attempt.End.PASSED, answer, seconds, peakRssMb(), tallies.since(before));
    removeShuffles();
    return attempt;
  }

  private long peakRssMb() throws IOException {
    long peakKb = 0;
    for (Path executor : executors) {
      for (String line : Files.readAllLines(executor.resolve("status"))) {
        if (line.startsWith("VmHWM:")) {
          peakKb = Math.max(peakKb, Long.parseLong(line.replaceAll("\\D", "")));
        }
      }
    }
    return peakKb >> 10;
  }

  /** Spark would wait for a garbage collection, and the next job would pay for it. */
  private void removeShuffles() {
    var tracker = (MapOutputTrackerMaster) spark.sparkContext().env().mapOutputTracker();
    for (Object id : List.copyOf(CollectionConverters.asJava(tracker.shuffleStatuses()).keySet())) {
      spark.sparkContext().cleaner().get().doCleanupShuffle((Integer) id, true);
    }
  }
}
