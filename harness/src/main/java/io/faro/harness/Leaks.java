package io.faro.harness;

import io.faro.shuffle.FaroMetrics;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;

/** What executors still hold once their shuffles are gone, by Faro's books and by the kernel's. */
public final class Leaks {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** What an executor keeps for as long as it lives. */
  private static final Set<String> STANDING_THREADS = Set.of("faro-shm", "faro-sweeper");

  private static final Pattern FARO_FILE = Pattern.compile("/(temp_)?shuffle_|/faro-shm-\\d+/");

  private static final Pattern SHUFFLE_ID = Pattern.compile("/shuffle_(\\d+)_");

  private Leaks() {}

  /** Empty as soon as nothing is left. The caller must hold no reference to a shuffle. */
  public static List<String> await(JavaSparkContext context) throws InterruptedException {
    Instant limit = Instant.now().plus(PATIENCE);
    while (true) {
      System.gc(); // Spark removes a shuffle when its dependency is collected.
      Thread.sleep(1000);
      List<String> left = new ArrayList<>();
      EveryExecutor.ask(context, Leaks::here)
          .forEach((id, held) -> held.forEach(what -> left.add("executor " + id + ": " + what)));
      if (left.isEmpty() || Instant.now().isAfter(limit)) {
        return left;
      }
      repeatRemovals(left);
    }
  }

  /**
   * After a FetchFailed, Spark forgets the owner until its next heartbeat, and tells it of no
   * removal meanwhile.
   */
  private static void repeatRemovals(List<String> left) {
    SparkEnv env = SparkEnv.get();
    SHUFFLE_ID
        .matcher(left.toString())
        .results()
        .map(found -> Integer.valueOf(found.group(1)))
        .distinct()
        .filter(
            id ->
                !((org.apache.spark.MapOutputTrackerMaster) env.mapOutputTracker())
                    .containsShuffle(id))
        .forEach(id -> env.blockManager().master().removeShuffle(id, false));
  }

  private static List<String> here() throws IOException {
    List<String> held = new ArrayList<>();
    FaroMetrics.holdings()
        .forEach(
            (name, value) -> {
              if (value != 0) {
                held.add(name + " = " + value);
              }
            });
    List<String> threads =
        new ArrayList<>(
            Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith("faro-"))
                .toList());
    STANDING_THREADS.forEach(threads::remove);
    threads.forEach(name -> held.add("thread " + name));
    allButOne(Files.readAllLines(Path.of("/proc/self/maps")), "/keys")
        .forEach(line -> held.add("mapping " + line));
    allButOne(openFiles(), "/lock").forEach(file -> held.add("open file " + file));
    temporaryAndShuffleFiles().forEach(file -> held.add("file " + file));
    return held;
  }

  /** The files of Faro's and of shuffles among these, but for one that a transport always has. */
  private static List<String> allButOne(List<String> names, String standing) {
    List<String> found = new ArrayList<>(names.stream().filter(FARO_FILE.asPredicate()).toList());
    found.stream().filter(name -> name.endsWith(standing)).findFirst().ifPresent(found::remove);
    return found;
  }

  private static List<String> openFiles() throws IOException {
    List<String> targets = new ArrayList<>();
    try (DirectoryStream<Path> links = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
      for (Path link : links) {
        targets.add(link.toFile().getCanonicalPath());
      }
    }
    return targets;
  }

  /** Call it in a task. */
  public static List<String> temporaryAndShuffleFiles() {
    return Stream.of(SparkEnv.get().blockManager().diskBlockManager().localDirsString())
        .flatMap(folder -> LiveFiles.named(Path.of(folder), "(temp_)?shuffle_.*").stream())
        .map(Path::toString)
        .collect(Collectors.toCollection(ArrayList::new)); // Kryo cannot carry an immutable list.
  }
}
