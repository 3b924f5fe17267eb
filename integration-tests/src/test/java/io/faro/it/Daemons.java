package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Processes that run until they are closed. Their output stays in {@code target/logs}. */
final class Daemons implements AutoCloseable {
  private static final Duration START_LIMIT = Duration.ofMinutes(5);

  private final List<Process> processes = new ArrayList<>();

  static int freePort() throws IOException {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return free.getLocalPort();
    }
  }

  /** The JVM options of a daemon that says when it is ready. */
  static String javaOptions() throws IOException {
    Path logging =
        Files.writeString(
            Files.createDirectories(Command.LOGS).resolve("log4j2.properties"),
            """
            rootLogger = info, console
            appender.console.type = Console
            appender.console.name = console
            """);
    return Submit.QUICK_JVM + " -Dlog4j2.configurationFile=" + logging;
  }

  /** One of Spark's own, by its class's name under {@code org.apache.spark.deploy}. */
  void startSparks(
      SparkHome home, String daemon, String host, String ready, String options, String... arguments)
      throws IOException, InterruptedException {
    List<String> words =
        new ArrayList<>(
            List.of(
                home.folder().resolve("bin/spark-class").toString(),
                "org.apache.spark.deploy." + daemon));
    words.addAll(List.of(arguments));
    start(
        daemon + "-" + host,
        words,
        Map.of("SPARK_LOCAL_IP", host, "SPARK_DAEMON_JAVA_OPTS", javaOptions() + " " + options),
        ready);
  }

  /** Returns when the process has printed {@code ready}. */
  Running start(String name, List<String> words, Map<String, String> variables, String ready)
      throws IOException, InterruptedException {
    Path log = Command.logOf(name);
    Running running = new Running(Command.start(words, variables, log), log);
    processes.add(running.process());
    Instant limit = Instant.now().plus(START_LIMIT);
    while (!running.output().contains(ready)) {
      assertThat(running.process().isAlive() && Instant.now().isBefore(limit))
          .as("Whether %s is still starting; see %s", name, log)
          .isTrue();
      Thread.sleep(100);
    }
    return running;
  }

  record Running(Process process, Path log) {
    String output() throws IOException {
      return Files.readString(log, StandardCharsets.ISO_8859_1);
    }

    /** Ends its input, and waits until it has ended too. */
    Command finish() throws IOException, InterruptedException {
      process.getOutputStream().close();
      assertThat(process.waitFor(START_LIMIT.toSeconds(), TimeUnit.SECONDS))
          .as("Whether it has ended; see %s", log)
          .isTrue();
      return new Command(process.exitValue(), log, output());
    }
  }

  @Override
  public void close() {
    for (Process process : processes) {
      process.descendants().forEach(ProcessHandle::destroy);
      process.destroy();
    }
    processes.forEach(process -> process.onExit().join());
  }
}
