package io.faro.harness;

import io.faro.spark.conf.FaroClasses;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A Spark installation. */
public record SparkHome(Path folder) {
  public static final String NEWEST = "4.3.0";
  public static final String OLDEST = "3.5.10";

  public SparkHome {
    if (!Files.isExecutable(folder.resolve("bin/spark-submit"))) {
      throw new IllegalArgumentException(
          folder + " has no bin/spark-submit; name a Spark installation");
    }
  }

  /** One that is made from Maven's jars on first use. */
  public static SparkHome ofVersion(String version) throws IOException {
    return new SparkHome(
        Path.of(
            Workspace.run(
                "Cannot fetch Spark " + version + " with Maven; see the errors above",
                Workspace.root().resolve("scripts/spark-home").toString(),
                version)));
  }

  /** The settings that give the tasks of a local cluster's executors the same GPU. */
  public static Map<String, String> sharingGpuZero() {
    return Map.of(
        "spark.worker.resource.gpu.discoveryScript",
        Workspace.root().resolve("scripts/gpu-zero").toString(),
        "spark.worker.resource.gpu.amount",
        "1",
        "spark.executor.resource.gpu.amount",
        "1",
        "spark.task.resource.gpu.amount",
        "1");
  }

  /** The settings of an application that waits for all its executors on this host. */
  public static Map<String, String> localCluster(int executors, int cores, int mebibytes) {
    return Map.of(
        "spark.master", "local-cluster[" + executors + "," + cores + "," + mebibytes + "]",
        "spark.cores.max", Integer.toString(executors * cores),
        "spark.scheduler.minRegisteredResourcesRatio", "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime", "600s",
        "spark.driver.host", "127.0.0.1",
        "spark.ui.enabled", "false");
  }

  public String version() throws IOException {
    try (DirectoryStream<Path> jars =
        Files.newDirectoryStream(folder.resolve("jars"), "spark-core_*.jar")) {
      for (Path jar : jars) {
        return jar.getFileName().toString().replaceAll("spark-core_[0-9.]+-(.*)\\.jar", "$1");
      }
    }
    throw new IOException(folder + " has no jars/spark-core jar");
  }

  /** The settings that put Faro on the class path, in the way that this version of Spark needs. */
  public Map<String, String> faroOnClassPath() throws IOException {
    return faroOnClassPath(Workspace.faroJar());
  }

  public Map<String, String> faroOnClassPath(Path faroJar) throws IOException {
    String jar = faroJar.toString();
    return version().startsWith("3.")
        ? Map.of("spark.driver.extraClassPath", jar, "spark.executor.extraClassPath", jar)
        : Map.of("spark.jars", jar);
  }

  /** The spark-submit command for a class of {@code jar}, in client mode. */
  public List<String> submit(
      Map<String, String> settings, Path jar, String mainClass, String... arguments) {
    List<String> command = new ArrayList<>(List.of(folder.resolve("bin/spark-submit").toString()));
    command.addAll(List.of("--deploy-mode", "client", "--class", mainClass));
    settings.forEach(
        (key, value) ->
            command.addAll(
                key.equals("spark.jars")
                    ? List.of("--jars", value)
                    : List.of("--conf", key + "=" + value)));
    command.add(jar.toString());
    command.addAll(List.of(arguments));
    return command;
  }

  /** Adds Faro to some settings, as the shuffle manager or as a plugin beside theirs. */
  public void addFaro(Path jar, boolean asPlugin, Map<String, String> settings) throws IOException {
    for (String key : faroOnClassPath(jar).keySet()) {
      String separator = key.equals("spark.jars") ? "," : ":";
      settings.merge(key, jar.toString(), (given, added) -> given + separator + added);
    }
    if (asPlugin) {
      settings.merge("spark.plugins", FaroClasses.PLUGIN, (given, added) -> given + "," + added);
    } else {
      settings.put(FaroClasses.MANAGER_KEY, FaroClasses.MANAGER);
    }
  }
}
