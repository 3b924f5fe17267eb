package io.faro.soak.faults;

import io.faro.harness.SparkApplication;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import io.faro.transport.Deadline;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.io.file.PathUtils;

/** Runs {@link SoakDriver} under several sets of settings, and adds up what happened. */
public final class FaultSoak {
  /** Each is an application. Without LZ4, Spark's TCP would not notice a flipped byte on disk. */
  private static final List<Map<String, String>> VARIANTS =
      List.of(
          Map.of("spark.faro.mapPeers", "false", "spark.faro.pinned.max", "2m"),
          Map.of(),
          Map.of(
              "spark.faro.mapPeers", "false",
              "spark.faro.mode", "required",
              "spark.shuffle.compress", "false"),
          Map.of(
              "spark.io.compression.codec", "zstd",
              "spark.shuffle.spill.numElementsForceSpillThreshold", "5000"));

  private static final List<Map<String, String>> REPLICA_VARIANTS =
      List.of(
          Map.of(
              "spark.faro.mapPeers",
              "false",
              "spark.faro.seal",
              "always",
              "spark.faro.pinned.max",
              "4m"),
          Map.of("spark.faro.transports", "verbs"),
          Map.of(),
          Map.of("spark.faro.mapPeers", "false", "spark.io.compression.codec", "zstd"));

  private static final int MIN_JOBS_PER_APPLICATION = 25;

  private final long seed;
  private final int jobs;
  private final boolean replicas;
  private final List<Trial> trials = new ArrayList<>();

  public FaultSoak(long seed, int jobs, boolean replicas) {
    this.replicas = replicas;
    this.seed = seed;
    this.jobs = jobs;
  }

  public int run() throws IOException {
    System.out.println("Soak with seed " + seed);
    SplittableRandom random = new SplittableRandom(seed);
    int applications = Math.max(1, Math.min(VARIANTS.size(), jobs / MIN_JOBS_PER_APPLICATION));
    for (int i = 0; i < applications; i++) {
      Path local = Files.createTempDirectory("faro-soak");
      Path shm = Files.createTempDirectory(Path.of("/dev/shm"), "faro-soak");
      try {
        run(
            i,
            settings((replicas ? REPLICA_VARIANTS : VARIANTS).get(i), local, shm),
            random.nextLong(),
            (jobs - trials.size()) / (applications - i));
        requireEmpty(shm);
      } finally {
        PathUtils.deleteDirectory(local);
        PathUtils.deleteDirectory(shm);
      }
    }
    System.out.printf("%-22s %8s %6s%n", "fault", "injected", "felt");
    for (Fault fault : Fault.values()) {
      System.out.printf(
          "%-22s %8d %6d%n",
          fault.name().toLowerCase(Locale.ROOT).replace('_', ' '),
          trials.stream().filter(trial -> trial.fault() == fault).count(),
          trials.stream().filter(trial -> trial.fault() == fault && trial.felt()).count());
    }
    System.out.printf(
        "%d jobs under as many faults, %d of them felt: no wrong answer, no hang, no crash, no leak.%n",
        trials.size(), trials.stream().filter(Trial::felt).count());
    return 0;
  }

  private Map<String, String> settings(Map<String, String> variant, Path local, Path shm) {
    Map<String, String> all = new TreeMap<>(variant);
    all.putAll(SparkHome.localCluster(replicas ? 3 : 2, 2, 1024));
    all.put("spark.faro.replicas", replicas ? "1" : "0");
    all.put("spark.deploy.maxExecutorRetries", "-1");
    all.put("spark.local.dir", local.toString());
    all.put("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1");
    if (replicas) { // Executors are started again and again.
      all.put("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    }
    all.put("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    all.put("spark.sql.adaptive.enabled", "false");
    all.put("spark.shuffle.reduceLocality.enabled", "false");
    all.put("spark.unsafe.exceptionOnMemoryLeak", "true");
    all.put("spark.shuffle.io.retryWait", "0s");
    // Spark's tracker never answers a late task whose shuffle has gone, and that task waits this
    // long.
    all.put("spark.rpc.askTimeout", "20s");
    // One fault can spoil every pooled buffer, and `required` pays a stage attempt for each pair.
    all.put("spark.stage.maxConsecutiveAttempts", "50");
    all.put("spark.shuffle.manager", FaroClasses.MANAGER);
    all.put("spark.faro.shm.dir", shm.toString());
    all.put("spark.faro.timeout", SoakDriver.DEADLINE_MS + "ms");
    all.put("spark.faro.coolOff", "1s");
    all.put("spark.faro.idleTimeout", "5s");
    all.put("spark.faro.read.minOutputSize", "4k");
    return all;
  }

  private void run(int number, Map<String, String> settings, long ownSeed, int ownJobs)
      throws IOException {
    SparkHome home = SparkHome.ofVersion(SparkHome.NEWEST);
    settings.putAll(home.faroOnClassPath());
    new SparkApplication(
            home.submit(
                settings,
                Workspace.soakJar(),
                SoakDriver.class.getName(),
                "" + ownSeed,
                "" + ownJobs),
            Workspace.root().resolve("target/soak/application-" + number + ".log"),
            true)
        .forEachReply(Trial.class, this::note);
  }

  private void note(Trial trial) {
    trials.add(trial);
    if (trials.size() % MIN_JOBS_PER_APPLICATION == 0) {
      System.err.println(trials.size() + " of " + jobs + " jobs");
    }
  }

  /** Executors end a moment after their driver. */
  private static void requireEmpty(Path shm) throws IOException {
    for (Deadline limit = Deadline.afterMs(60_000);
        !PathUtils.isEmptyDirectory(shm);
        LockSupport.parkNanos(100_000_000)) {
      if (limit.hasPassed()) {
        throw new IOException("A leak: the application left shared memory in " + shm);
      }
    }
  }
}
