package io.faro.bench.cluster;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.bench.app.Driver;
import io.faro.bench.app.Request;
import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A running spark-submit of {@link Driver}, which takes one request at a time. */
public final class Application implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final String name;
  private final Path log;
  private final Process process;
  private final BufferedReader replies;
  private final BufferedWriter requests;

  Application(String name, SparkHome home, Map<String, String> settings, boolean local)
      throws IOException {
    this.name = name;
    log = Workspace.root().resolve("target/bench/logs/" + name + ".log");
    List<String> command = home.submit(settings, Workspace.benchJar(), Driver.class.getName());
    command.add(name);
    process = SparkHome.start(command, log, local);
    replies = process.inputReader(StandardCharsets.UTF_8);
    requests = process.outputWriter(StandardCharsets.UTF_8);
  }

  void awaitReady() throws IOException {
    next(Driver.READY, percent -> {});
  }

  public Run ask(Request request, LongConsumer progress) throws IOException {
    try {
      requests.write(JSON.writeValueAsString(request) + "\n");
      requests.flush();
    } catch (IOException e) {
      throw ended(e);
    }
    return JSON.readValue(next(Driver.RESULT, progress), Run.class);
  }

  private String next(String tag, LongConsumer progress) throws IOException {
    for (String line = replies.readLine(); line != null; line = replies.readLine()) {
      if (line.startsWith(tag)) {
        return line.substring(tag.length());
      } else if (line.startsWith(Driver.PROGRESS)) {
        progress.accept(Long.parseLong(line.substring(Driver.PROGRESS.length())));
      }
    }
    throw ended(null);
  }

  private IOException ended(@Nullable IOException cause) throws IOException {
    try (Stream<String> lines = Files.lines(log, StandardCharsets.ISO_8859_1)) {
      String why =
          lines
              .filter(line -> line.startsWith("Exception in thread") || line.startsWith("Error"))
              .findFirst()
              .orElse("");
      return new IOException(
          "The application '" + name + "' ended early; see " + log + "\n" + why, cause);
    }
  }

  /** Of the driver, and of those executors that it started itself. */
  Duration cpuTime() {
    return Stream.concat(Stream.of(process.toHandle()), process.descendants())
        .map(handle -> handle.info().totalCpuDuration().orElse(Duration.ZERO))
        .reduce(Duration.ZERO, Duration::plus);
  }

  /** The driver stops when its input ends. */
  @Override
  public void close() {
    List<ProcessHandle> children = process.descendants().toList();
    org.apache.commons.io.IOUtils.closeQuietly(requests);
    process.onExit().completeOnTimeout(process, 60, TimeUnit.SECONDS).join().destroyForcibly();
    children.forEach(ProcessHandle::destroy);
  }
}
