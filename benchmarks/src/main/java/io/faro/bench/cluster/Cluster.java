package io.faro.bench.cluster;

import io.faro.bench.app.Driver;
import io.faro.harness.Comet;
import io.faro.harness.SparkApplication;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.network.util.JavaUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Where applications run, as the command line says. */
public final class Cluster {
  private static final String LOCAL_MASTER = "local-cluster[2,1,%d]";

  @CommandLine.Option(
      names = "--master",
      paramLabel = "URL",
      description =
          "A cluster with room for all set-ups at once (default: two local executors of one core each).")
  @Nullable String master;

  @CommandLine.Option(
      names = "--spark-home",
      paramLabel = "DIR",
      description =
          "The Spark to submit with (default: Spark " + SparkHome.NEWEST + " from Maven).")
  @Nullable Path sparkHome;

  @CommandLine.Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A Spark setting for all set-ups.")
  Map<String, String> settings = new LinkedHashMap<>();

  @CommandLine.Option(
      names = "--namespaces",
      paramLabel = "MS",
      description =
          "Put the two local executors in two network namespaces, with this delay each way. It takes the set-ups stock-tcp and faro-tcp.")
  @Nullable Double namespaceDelayMs;

  private @Nullable SparkHome home;
  private @Nullable Path baselineJar;

  /** Names the jar of the baseline set-ups. */
  public void useBaseline(Path jar) {
    baselineJar = jar;
  }

  /** Sets a default that {@code --conf} overrides. */
  public void preferSetting(String key, String value) {
    settings.putIfAbsent(key, value);
  }

  /** Refuses set-ups whose executors would reach each other past the link between namespaces. */
  public void check(List<SetUp> setUps) {
    if (namespaceDelayMs != null
        && (master != null
            || !(namespaceDelayMs >= 0 && namespaceDelayMs <= 100)
            || !List.of(SetUp.STOCK_TCP, SetUp.FARO_TCP).containsAll(setUps))) {
      throw new IllegalArgumentException(
          "--namespaces takes 0 to 100 ms and --setups stock-tcp,faro-tcp, and no --master");
    }
  }

  public boolean isLocal() {
    return master == null;
  }

  private SparkHome home() throws IOException {
    if (home == null) {
      home = sparkHome == null ? SparkHome.ofVersion(SparkHome.NEWEST) : new SparkHome(sparkHome);
    }
    return home;
  }

  /** In local mode the driver runs the tasks. */
  private String heapKey() {
    return master != null && master.matches("local(\\[.*)?")
        ? "spark.driver.memory"
        : "spark.executor.memory";
  }

  private long executorMb() {
    return JavaUtils.byteStringAsMb(settings.getOrDefault(heapKey(), "1g"));
  }

  /** Takes the Spark that Comet needs, unless another is named, and memory that it can halve. */
  public void suitComet() throws IOException {
    if (sparkHome == null) {
      home = SparkHome.ofVersion(Comet.SPARK);
    }
    Comet.check(home(), "The set-up comet");
    preferSetting(heapKey(), "2g");
  }

  private Map<String, String> common() {
    Map<String, String> all = new LinkedHashMap<>();
    if (master == null) {
      all.put("spark.master", LOCAL_MASTER.formatted(executorMb()));
      all.put("spark.driver.host", "127.0.0.1");
      all.put("spark.scheduler.minRegisteredResourcesRatio", "1");
      all.put("spark.cores.max", "2");
      // With Spark's 1 GiB, the driver cannot build some of TPC-DS's broadcast tables.
      all.put("spark.driver.memory", "3g");
    } else {
      all.put("spark.master", master);
    }
    all.put("spark.ui.enabled", "false");
    all.put("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    // So that one run's files are gone before the next run starts.
    all.put("spark.cleaner.referenceTracking.blocking.shuffle", "true");
    all.putAll(settings);
    return all;
  }

  SparkApplication start(SetUp setUp) throws IOException {
    Map<String, String> all = common();
    if (setUp.usesComet()) {
      all.putAll(Comet.settings(heapKey(), executorMb()));
    }
    if (setUp.usesFaro()) {
      Path jar = setUp.isBaseline() ? Objects.requireNonNull(baselineJar) : Workspace.faroJar();
      home().addFaro(jar, setUp.usesComet(), all);
    }
    all.putAll(setUp.settings());
    List<String> prefix = List.of();
    if (namespaceDelayMs != null) {
      Path script = Workspace.root().resolve("scripts/two-namespaces");
      prefix = List.of(script.toString(), namespaceDelayMs.toString());
      all.put("spark.driver.host", "10.77.0.1");
      all.put("spark.executorEnv.JAVA_HOME", script + ".d");
    }
    return submit(setUp.toString(), prefix, all, Driver.class, setUp.toString());
  }

  private SparkApplication submit(
      String name, List<String> prefix, Map<String, String> all, Class<?> main, String... arguments)
      throws IOException {
    return new SparkApplication(
        Stream.concat(
                prefix.stream(),
                home().submit(all, Workspace.benchJar(), main.getName(), arguments).stream())
            .toList(),
        Workspace.root().resolve("target/bench/logs/" + name + ".log"),
        isLocal());
  }

  public SparkApplication startGenerator(Class<?> main, String... arguments) throws IOException {
    Map<String, String> all = common();
    if (isLocal()) {
      all.put(
          "spark.master", "local[" + Math.min(4, Runtime.getRuntime().availableProcessors()) + "]");
      all.put("spark.driver.memory", "2g");
    }
    return submit("generator", List.of(), all, main, arguments);
  }

  /** For reports, with secrets left out. */
  public String describe() throws IOException {
    Map<String, String> shown = new LinkedHashMap<>(settings);
    shown.replaceAll(
        (key, value) -> key.matches("(?i).*(secret|password|token|key).*") ? "(hidden)" : value);
    return "Spark %s, Java %s, %s, %d cores on the driver's host%s%s"
        .formatted(
            home().version(),
            Runtime.version().feature(),
            common().get("spark.master")
                + (namespaceDelayMs == null
                    ? ""
                    : " in two namespaces, " + namespaceDelayMs + " ms apart"),
            Runtime.getRuntime().availableProcessors(),
            shown.isEmpty() ? "" : ", " + shown,
            baselineJar == null ? "" : ", baseline " + baselineJar);
  }
}
