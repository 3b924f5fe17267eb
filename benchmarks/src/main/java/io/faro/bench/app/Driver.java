package io.faro.bench.app;

import io.faro.harness.PlanFacts;
import io.faro.harness.Replies;
import io.faro.harness.Run;
import io.faro.harness.Suite;
import io.faro.harness.SuiteQueries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;

/**
 * Answers each {@link BenchRequest} with a {@link Run}. It leaves each query's last plan in its
 * working folder, under the name that is its argument.
 */
public final class Driver {
  private static final long CLEAN_UP_BYTES = 256 << 20;

  private final SparkSession spark;
  private final JobMeter meter;
  private final SuiteQueries queries;
  private long writtenBytes;

  private Driver(SparkSession spark) {
    this.spark = spark;
    meter = new JobMeter(spark);
    queries = new SuiteQueries(spark);
  }

  public static void main(String[] args) throws IOException {
    try (SparkSession spark =
        SparkSession.builder().appName("faro-bench " + args[0]).getOrCreate()) {
      Driver driver = new Driver(spark);
      Replies.serve(BenchRequest.class, request -> driver.run(request, args[0]));
    }
  }

  private Run run(BenchRequest request, String setUp) throws IOException {
    Run run;
    Suite suite = request.suite();
    if (suite != null) {
      run =
          meter
              .measure(request.name(), queries.prepare(suite, request.name(), request.data()))
              .with(PlanFacts.of(queries.last()));
      if (suite == Suite.ETL) {
        run =
            new Run(
                queries.takeWritten(request.data()),
                run.wallSeconds(),
                run.cpuSeconds(),
                run.counters());
      }
      Files.writeString(
          Path.of(setUp + "-" + request.name() + ".plan"),
          queries.last().executedPlan().toString());
    } else {
      run = meter.measure(request.name(), () -> Shapes.run(spark, request.name(), request.scale()));
    }
    writtenBytes += run.counter(Run.WRITTEN_BYTES);
    if (writtenBytes > CLEAN_UP_BYTES || !request.hasTables()) {
      writtenBytes = 0;
      System.gc(); // Spark removes a shuffle's files when its dependency is collected.
    }
    return run;
  }
}
