package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A finished process, whose output stays in {@code target/logs}. */
record Command(int status, Path log, String output) {
  static final Path LOGS = Workspace.root().resolve("integration-tests/target/logs");

  static Command run(String name, List<String> words, Duration limit)
      throws IOException, InterruptedException {
    Path log = logOf(name);
    Process process = start(words, Map.of("GUEST_TIMEOUT", Long.toString(limit.toSeconds())), log);
    if (!process.waitFor(limit.toSeconds() + 30, TimeUnit.SECONDS)) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly().waitFor();
    }
    return new Command(
        process.exitValue(), log, new String(Files.readAllBytes(log), StandardCharsets.UTF_8));
  }

  static Path logOf(String name) throws IOException {
    return Files.createDirectories(LOGS).resolve(name + ".log");
  }

  /** Starts a process that stays on loopback, unless the variables name another local address. */
  static Process start(List<String> words, Map<String, String> variables, Path log)
      throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(words)
            .directory(LOGS.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    builder.environment().putAll(variables);
    return builder.start();
  }

  /** The words with which the faro script starts a command, once all is built. */
  static List<String> tool(String... arguments) throws IOException {
    boolean isSoak = arguments[0].equals("soak");
    String classPath =
        "%s:%s:%s:%s/jars/*"
            .formatted(
                isSoak ? Workspace.soakJar() : Workspace.benchJar(),
                Workspace.faroJar(),
                Workspace.moeJar(),
                SparkHome.ofVersion(SparkHome.NEWEST).folder());
    List<String> words =
        new ArrayList<>(
            List.of(
                Workspace.java(),
                "-Dfaro.root=" + Workspace.root(),
                "-cp",
                classPath,
                isSoak ? "io.faro.soak.SoakCommand" : "io.faro.bench.BenchCommand"));
    words.addAll(List.of(arguments).subList(isSoak ? 1 : 0, arguments.length));
    return words;
  }

  Command succeeded() {
    assertThat(status)
        .as(
            "The exit status; %s ends with:%n%s",
            log, output.substring(Math.max(0, output.length() - 6000)))
        .isZero();
    return this;
  }
}
