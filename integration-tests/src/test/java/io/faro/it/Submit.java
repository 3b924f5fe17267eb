package io.faro.it;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A spark-submit of {@link Jobs} on two executors. */
final class Submit {
  static final List<String> ALL_JOBS = List.copyOf(Jobs.ALL.keySet());
  static final Path JOBS_JAR = Workspace.root().resolve("integration-tests/target/faro-jobs.jar");
  static final String QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
  private static final Map<String, Map<String, Run>> STOCK = new HashMap<>();

  private final String name;
  private final SparkHome home;
  private final Map<String, String> settings = new LinkedHashMap<>();

  private final List<String> prefix = new ArrayList<>();
  private final List<String> options = new ArrayList<>();

  private Submit(String name, String version) throws IOException {
    this.name = name + "-" + version;
    home = SparkHome.ofVersion(version);
    settings.putAll(twoExecutors(1));
    with("spark.jars", Workspace.harnessJar().toString());
    with("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    with("spark.sql.shuffle.partitions", "12");
    // Both executors must hold outputs, and read the other's.
    with("spark.shuffle.reduceLocality.enabled", "false");
  }

  static Map<String, String> twoExecutors(int cores) {
    Map<String, String> settings = new HashMap<>(SparkHome.localCluster(2, cores, 1024));
    settings.put("spark.driver.extraJavaOptions", QUICK_JVM);
    settings.put("spark.executor.extraJavaOptions", QUICK_JVM);
    return settings;
  }

  static Submit stock(String name, String version) throws IOException {
    return new Submit(name, version);
  }

  static Submit faro(String name, String version) throws IOException {
    Submit submit = new Submit(name, version).with("spark.shuffle.manager", FaroClasses.MANAGER);
    submit
        .home
        .faroOnClassPath()
        .forEach(
            (key, jar) -> submit.settings.merge(key, jar, (first, second) -> first + "," + second));
    return submit;
  }

  /** Faro on the newest Spark, with READ and WRITE between its executors. */
  static Submit remote(String name) throws IOException {
    return faro(name, SparkHome.NEWEST).with("spark.faro.mapPeers", "false");
  }

  /** Stock Spark's results of all jobs. */
  static Map<String, Run> reference(String version) throws Exception {
    if (!STOCK.containsKey(version)) {
      STOCK.put(version, results(stock("stock", version).run(ALL_JOBS)));
    }
    return STOCK.get(version);
  }

  Submit with(String key, String value) {
    settings.put(key, value);
    return this;
  }

  /** Each word of {@code settings} is key=value. */
  Submit with(String settings) {
    Stream.of(settings.split(" ", -1))
        .map(setting -> setting.split("=", 2))
        .forEach(pair -> with(pair[0], pair[1]));
    return this;
  }

  Submit withOptions(String... words) {
    options.addAll(List.of(words));
    return this;
  }

  /** Starts spark-submit through another command, such as env. */
  Submit through(String... words) {
    prefix.addAll(List.of(words));
    return this;
  }

  List<String> command(List<String> jobs) {
    List<String> words = home.submit(settings, JOBS_JAR, Jobs.class.getName());
    words.addAll(words.size() - 1, options);
    words.addAll(0, prefix);
    words.addAll(jobs);
    return words;
  }

  Command run(List<String> jobs) throws Exception {
    return Command.run(name, command(jobs), Duration.ofMinutes(10));
  }

  static Map<String, Run> results(Command finished) throws IOException {
    Map<String, Run> results = new LinkedHashMap<>();
    for (String line :
        finished.succeeded().output().lines().filter(text -> text.startsWith(Jobs.TAG)).toList()) {
      String[] parts = line.split(" ", 3);
      results.put(parts[1], new ObjectMapper().readValue(parts[2], Run.class));
    }
    return results;
  }
}
