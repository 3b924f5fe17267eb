package io.faro.soak.shuffle;

import io.faro.harness.SparkApplication;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.StringUtils;

/** A running spark-submit of {@link JobDriver}, which may hang or die at any time. */
final class JobProcess {
  static final Duration START_LIMIT = Duration.ofMinutes(5);
  private static final List<String> CAUSES =
      List.of(Attempt.NO_DESCRIPTORS, "java.lang.OutOfMemoryError");

  private final Launch launch;
  private final Path log;
  private final Path folder = Files.createTempDirectory("faro-soak");
  private final Path shm = Files.createTempDirectory(Path.of("/dev/shm"), "faro-soak");
  final SparkApplication application;
  private boolean stopped;

  JobProcess(Launch launch, Path log) throws IOException {
    this.launch = launch;
    this.log = log;
    application = new SparkApplication(launch.command(folder, shm), log, true);
  }

  synchronized boolean serves(Launch wanted) {
    return !stopped && launch.equals(wanted);
  }

  /** Stops the application unless the job passes, since a failure may leave it in any state. */
  Attempt run(long seed, Duration limit) throws IOException {
    application.awaitReady(START_LIMIT);
    Attempt attempt;
    try {
      attempt = application.ask(seed, Attempt.class, limit);
    } catch (SparkApplication.HungException e) {
      stop();
      return Attempt.hung(limit.toSeconds());
    } catch (IOException e) {
      return failure(StringUtils.normalizeSpace(e.getMessage()));
    }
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

  /** Kills its processes, and removes all its files but the log. */
  synchronized void stop() throws IOException {
    if (stopped) {
      return;
    }
    stopped = true;
    application.kill();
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
