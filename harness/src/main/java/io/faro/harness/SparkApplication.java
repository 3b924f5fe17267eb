package io.faro.harness;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A running spark-submit, whose driver gives {@link Replies}. It may hang or die at any time. */
public final class SparkApplication implements AutoCloseable {
  /** It has given no reply in time, and has been killed. */
  public static final class HungException extends IOException {
    private static final long serialVersionUID = 1;

    private HungException(String message) {
      super(message);
    }
  }

  public static final Duration NO_LIMIT = Duration.ofDays(365);
  public static final Duration START_LIMIT = Duration.ofMinutes(15);

  private final Path log;
  private final Process process;
  private final BlockingQueue<Optional<String>> replies = new LinkedBlockingQueue<>();

  /** Remembered, because executors are no descendants any more once their driver has died. */
  private final Set<ProcessHandle> executors = ConcurrentHashMap.newKeySet();

  /** The JVM says here that it ran out of memory. */
  private volatile String lastWords = "";

  private boolean ready;

  /** It runs in its log's folder. A {@code local} one stays on loopback. */
  public SparkApplication(List<String> command, Path log, boolean local) throws IOException {
    this.log = log;
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(Files.createDirectories(log.resolveSibling("")).toFile())
            .redirectError(log.toFile());
    if (local) {
      builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    }
    process = builder.start();
    Thread reader = new Thread(this::readReplies, "replies");
    reader.setDaemon(true);
    reader.start();
  }

  private void readReplies() {
    try (BufferedReader lines = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.startsWith(Replies.TAG)) {
          replies.add(Optional.of(line.substring(Replies.TAG.length())));
        } else if (!line.isEmpty()) {
          lastWords = line;
        }
      }
    } catch (IOException e) {
      lastWords = e.toString();
    }
    replies.add(Optional.empty());
  }

  /** For a driver that serves requests. */
  public void awaitReady(Duration limit) throws IOException {
    if (!ready && next(limit).isEmpty()) {
      throw ended();
    } else if (!ready) {
      ready = true;
      process.descendants().forEach(executors::add);
    }
  }

  /** Throws if the driver ends or hangs. */
  public <T> T ask(Object request, Class<T> type, Duration limit) throws IOException {
    awaitReady(START_LIMIT);
    // A print stream keeps quiet about a driver that has ended, which shows in the reply.
    new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8)
        .println(Replies.JSON.writeValueAsString(request));
    Optional<String> reply = next(limit);
    if (reply.isEmpty()) {
      throw ended();
    }
    return Replies.JSON.readValue(reply.get(), type);
  }

  /** For a driver that takes no requests. It must end well. */
  public <T> void forEachReply(Class<T> type, Consumer<T> user) throws IOException {
    for (Optional<String> reply = next(NO_LIMIT); reply.isPresent(); reply = next(NO_LIMIT)) {
      user.accept(Replies.JSON.readValue(reply.get(), type));
    }
    if (process.onExit().join().exitValue() != 0) {
      throw ended();
    }
  }

  /** Empty once the driver has ended. */
  private Optional<String> next(Duration limit) throws IOException {
    try {
      Optional<String> reply = replies.poll(limit.toMillis(), TimeUnit.MILLISECONDS);
      if (reply == null) {
        kill();
        throw new HungException(
            "An application gave no reply for " + limit.toSeconds() + " s; see " + log);
      }
      return reply;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("Interrupted while waiting for an application");
    }
  }

  private IOException ended() throws IOException {
    kill();
    try (Stream<String> lines = Files.lines(log, StandardCharsets.ISO_8859_1)) {
      String why =
          lines
              .filter(
                  line ->
                      line.startsWith("Exception in thread \"main\"") || line.startsWith("Error"))
              .findFirst()
              .orElse(lastWords);
      return new IOException("An application ended early; see " + log + "\n" + why);
    }
  }

  /** Of the driver, and of those executors that it started itself. */
  public Duration cpuTime() {
    return Stream.concat(Stream.of(process.toHandle()), process.descendants())
        .map(handle -> handle.info().totalCpuDuration().orElse(Duration.ZERO))
        .reduce(Duration.ZERO, Duration::plus);
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  public void kill() {
    process.descendants().forEach(executors::add);
    // The driver goes first, or it would replace the executors.
    process.destroyForcibly().onExit().join();
    executors.forEach(ProcessHandle::destroyForcibly);
    executors.forEach(
        executor -> executor.onExit().completeOnTimeout(executor, 1, TimeUnit.SECONDS).join());
  }

  /** The driver stops when its input ends. Its executors get the time to clean up. */
  @Override
  public void close() {
    org.apache.commons.io.IOUtils.closeQuietly(process.getOutputStream());
    process.onExit().completeOnTimeout(process, 60, TimeUnit.SECONDS).join().destroyForcibly();
    executors.forEach(ProcessHandle::destroy);
  }
}
