package io.faro.soak.sql;

import io.faro.harness.Comet;
import io.faro.harness.SparkApplication;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** A {@link SqlWorker} on stock Spark or on Faro. One that has died or hung is started again. */
final class WorkerProcess implements AutoCloseable {
  private static final Duration LIMIT = Duration.ofMinutes(15);

  private final SparkHome home;
  private final Map<String, String> settings = new LinkedHashMap<>();
  private final Path folder;
  private @Nullable SparkApplication process;

  /** Without a jar it is stock Spark, and has none of Faro's classes. */
  WorkerProcess(SparkHome home, Optional<Path> faroJar, boolean onComet, Path folder)
      throws IOException {
    this.home = home;
    this.folder = folder;
    if (onComet) {
      settings.putAll(Comet.settings("spark.driver.memory", 2048));
    }
    if (faroJar.isPresent()) {
      home.addFaro(faroJar.get(), onComet, settings);
    }
    settings.put("spark.master", "local[" + SqlWorker.CORES + "]");
    settings.put("spark.driver.host", "127.0.0.1");
    settings.put("spark.driver.memory", "1g");
    settings.put("spark.memory.fraction", "0.45");
    settings.put("spark.sql.maxMetadataStringLength", "1000");
    settings.put("spark.ui.enabled", "false");
    settings.put("spark.ui.retainedJobs", "50");
    settings.put("spark.ui.retainedStages", "50");
    settings.put("spark.sql.ui.retainedExecutions", "10");
    // Hadoop does not count the bytes of vectored reads.
    settings.put("spark.hadoop.parquet.hadoop.vectored.io.enabled", "false");
    settings.put("spark.local.dir", folder.resolve("local").toString());
    // Small pages let the tables of many joins fit, and cost less to clear.
    settings.put("spark.buffer.pageSize", "2m");
    // Without a dead ratio of 0, a collection leaves some garbage, which would count as retained.
    settings.put(
        "spark.driver.extraJavaOptions",
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MarkSweepDeadRatio=0 -XX:ReservedCodeCacheSize=256m -XX:+ExitOnOutOfMemoryError -Dfaro.sql.trialRows=3");
  }

  /** The reply is a failed run if the process ends first. */
  CompletableFuture<List<QueryRun>> ask(SqlWorker.Request request) throws IOException {
    if (process == null || !process.isAlive()) {
      FileUtils.deleteDirectory(folder.resolve("spark-warehouse").toFile());
      process =
          new SparkApplication(
              home.submit(
                  settings, Workspace.soakJar(), SqlWorker.class.getName(), folder.toString()),
              folder.resolve("driver.log"),
              true);
    }
    SparkApplication worker = process;
    return CompletableFuture.supplyAsync(
        () -> {
          try {
            return List.of(worker.ask(request, QueryRun[].class, LIMIT));
          } catch (IOException e) {
            return List.of(QueryRun.failed("", "The driver has died or hung: " + e.getMessage()));
          }
        },
        task -> new Thread(task).start());
  }

  @Override
  public void close() {
    if (process != null) {
      process.close();
    }
  }
}
