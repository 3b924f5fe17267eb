package io.faro.bench.fuzz;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** A {@link SqlWorker} on stock Spark or on Faro. One that has died or hung is started again. */
final class WorkerProcess implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final long LIMIT_MINUTES = 15;

  private final SparkHome home;
  private final Map<String, String> settings = new LinkedHashMap<>();
  private final Path folder;
  private @Nullable Process process;

  /** Without a jar it is stock Spark, and has none of Faro's classes. */
  WorkerProcess(SparkHome home, Optional<Path> faroJar, Path folder) throws IOException {
    this.home = home;
    this.folder = folder;
    if (faroJar.isPresent()) {
      settings.putAll(home.faroOnClassPath(faroJar.get()));
      settings.put("spark.shuffle.manager", SparkHome.MANAGER);
    }
    settings.put("spark.master", "local[" + SqlWorker.CORES + "]");
    settings.put("spark.driver.host", "127.0.0.1");
    settings.put("spark.driver.memory", "1g");
    settings.put("spark.memory.fraction", "0.45");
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
      List<String> command = home.submit(settings, Workspace.benchJar(), SqlWorker.class.getName());
      command.add(folder.toString());
      process = SparkHome.start(command, folder.resolve("driver.log"), true);
    }
    Process worker = process;
    worker
        .outputWriter(StandardCharsets.UTF_8)
        .append(JSON.writeValueAsString(request))
        .append('\n')
        .flush();
    CompletableFuture<List<QueryRun>> reply =
        CompletableFuture.supplyAsync(() -> reply(worker), task -> new Thread(task).start());
    var unused =
        reply
            .copy()
            .orTimeout(LIMIT_MINUTES, TimeUnit.MINUTES)
            .exceptionally(
                late -> {
                  worker.destroyForcibly();
                  return List.of();
                });
    return reply;
  }

  private List<QueryRun> reply(Process worker) {
    String last = "";
    try {
      BufferedReader lines = worker.inputReader(StandardCharsets.UTF_8);
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.startsWith(SqlWorker.REPLY)) {
          return List.of(
              JSON.readValue(line.substring(SqlWorker.REPLY.length()), QueryRun[].class));
        }
        last = line; // The JVM says here that it ran out of memory.
      }
    } catch (IOException e) {
      last = e.toString();
    }
    worker.destroyForcibly().onExit().join();
    return List.of(QueryRun.failed("", "The driver has died or hung: " + last));
  }

  @Override
  public void close() {
    if (process != null) {
      process.destroy();
      process.onExit().join();
    }
  }
}
