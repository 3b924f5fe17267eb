package io.faro.bench.differential;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.bench.app.Driver;
import io.faro.harness.SparkHome;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** A running spark-submit of {@link JobDriver}, which may hang or die at any time. */
final class JobProcess {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration START_LIMIT = Duration.ofMinutes(5);
  private static final String ENDED = "@ended ";
  private static final List<String> CAUSES =
      List.of(Attempt.NO_DESCRIPTORS, "java.lang.OutOfMemoryError");

  private final Launch launch;
  private final Path log;
  private final Path folder = Files.createTempDirectory("faro-soak");
  private final Path shm = Files.createTempDirectory(Path.of("/dev/shm"), "faro-soak");
  private final Process process;
  private final BlockingQueue<String> replies = new LinkedBlockingQueue<>();

  /** Remembered, because executors are no descendants any more once their driver has died. */
  private final Set<ProcessHandle> executors = new HashSet<>();

  private boolean ready;
  private boolean stopped;

  JobProcess(Launch launch, Path log) throws IOException {
    this.launch = launch;
    this.log = log;
    process = SparkHome.start(launch.command(folder, shm), log, true);
    Thread reader = new Thread(this::readReplies, "replies");
    reader.setDaemon(true);
    reader.start();
  }

  private void readReplies() {
    String last = "";
    try (Stream<String> lines = process.inputReader(StandardCharsets.UTF_8).lines()) {
      for (var each = lines.iterator(); each.hasNext(); ) {
        String line = each.next();
        if (line.startsWith(Driver.READY) || line.startsWith(Driver.RESULT)) {
          replies.add(line);
        } else {
          last = line; // The JVM says here that it ran out of memory.
        }
      }
    } catch (UncheckedIOException e) {
      last = e.toString();
    }
    replies.add(ENDED + last);
  }

  synchronized boolean serves(Launch wanted) {
    return !stopped && launch.equals(wanted);
  }

  void awaitReady() throws IOException {
    if (!ready && !Driver.READY.equals(next(START_LIMIT))) {
      stop();
      throw new IOException("An application did not start; see " + log);
    }
    ready = true;
    noteExecutors();
  }

  /** Stops the application unless the job passes, since a failure may leave it in any state. */
  Attempt run(long seed, Duration limit) throws IOException {
    try {
      process.getOutputStream().write((seed + "\n").getBytes(StandardCharsets.UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      return failure("the driver had ended");
    }
    String reply = next(limit);
    if (reply == null) {
      stop();
      return Attempt.hung(limit.toSeconds());
    } else if (reply.startsWith(ENDED)) {
      return failure("the driver ended. " + reply.substring(ENDED.length()));
    }
    Attempt attempt = JSON.readValue(reply.substring(Driver.RESULT.length()), Attempt.class);
    return attempt.passed() ? attempt : failure(attempt.result());
  }

  /** Spark's own message often says only that an executor or a fetch was lost. */
  private Attempt failure(String message) throws IOException {
    stop();
    String logged = Files.readString(log, StandardCharsets.ISO_8859_1);
    String cause =
        CAUSES.stream().filter(logged::contains).findFirst().map(found -> found + ": ").orElse("");
    return Attempt.failed(cause + message + " (" + log + ")");
  }

  private @Nullable String next(Duration limit) throws IOException {
    try {
      return replies.poll(limit.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("The soak was interrupted", e);
    }
  }

  private synchronized void noteExecutors() {
    process.descendants().forEach(executors::add);
  }

  /** Kills its processes, and removes all its files but the log. */
  synchronized void stop() throws IOException {
    if (stopped) {
      return;
    }
    stopped = true;
    noteExecutors();
    // The driver goes first, or it would replace the executors.
    process.destroyForcibly().onExit().join();
    executors.forEach(ProcessHandle::destroyForcibly);
    executors.forEach(
        executor -> executor.onExit().completeOnTimeout(executor, 1, TimeUnit.SECONDS).join());
    collectExecutorLogs();
    FileUtils.deleteDirectory(folder.toFile());
    FileUtils.deleteDirectory(shm.toFile());
  }

  private void collectExecutorLogs() throws IOException {
    try (DirectoryStream<Path> applications =
        Files.newDirectoryStream(
            launch.home().folder().resolve("work"), "app-*-" + folder.getFileName())) {
      for (Path application : applications) {
        try (Stream<Path> files = Files.walk(application)) {
          for (Path file :
              files.filter(f -> f.endsWith("stdout") || f.endsWith("stderr")).toList()) {
            Files.write(log, Files.readAllBytes(file), StandardOpenOption.APPEND);
          }
        }
        FileUtils.deleteDirectory(application.toFile());
      }
    }
  }
}
