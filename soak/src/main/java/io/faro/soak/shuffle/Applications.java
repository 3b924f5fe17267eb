package io.faro.soak.shuffle;

import io.faro.harness.SparkHome;
import io.faro.soak.shuffle.job.Environment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps one application of each side alive, for as long as environment and limits stay. */
final class Applications implements JobRunners, AutoCloseable {
  private static final String STOCK = "stock";
  private static final String FARO = "faro";

  private final SparkHome home;
  private final Path faroJar;
  private final Path logs;
  private final Map<String, JobProcess> running = new ConcurrentHashMap<>();
  private final Thread atExit = new Thread(this::stopAll);
  private int starts;

  Applications(SparkHome home, Path faroJar, Path logs) {
    this.home = home;
    this.faroJar = faroJar;
    this.logs = logs;
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  @Override
  public Attempt stock(long seed, Limits limits, Duration patience) throws IOException {
    JobProcess stock = start(STOCK, seed, limits);
    if (limits.equals(Limits.tightest(Environment.of(seed)))) {
      // Faro will most likely need the same. The two start together, but never beside a job.
      start(FARO, seed, limits).application.awaitReady(JobProcess.START_LIMIT);
    }
    return stock.run(seed, patience);
  }

  @Override
  public Attempt faro(long seed, Limits limits, Duration patience) throws IOException {
    return start(FARO, seed, limits).run(seed, patience);
  }

  @Override
  public void restart() {
    stopAll();
  }

  private JobProcess start(String side, long seed, Limits limits) throws IOException {
    Launch launch =
        new Launch(home, side.equals(FARO) ? faroJar : null, Environment.of(seed), limits);
    JobProcess old = running.get(side);
    if (old != null && old.serves(launch)) {
      return old;
    } else if (old != null) {
      old.stop();
    }
    JobProcess fresh =
        new JobProcess(launch, logs.resolve("%d-%s-%d.log".formatted(seed, side, ++starts)));
    running.put(side, fresh);
    return fresh;
  }

  private void stopAll() {
    for (JobProcess process : running.values()) {
      try {
        process.stop();
      } catch (IOException e) {
        System.err.println("faro: cannot remove an application's files: " + e);
      }
    }
  }

  @Override
  public void close() {
    stopAll();
    Runtime.getRuntime().removeShutdownHook(atExit);
  }
}
