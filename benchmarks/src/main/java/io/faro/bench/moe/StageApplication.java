package io.faro.bench.moe;

import io.faro.bench.cluster.SparkHome;
import io.faro.bench.cluster.Workspace;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs one of this jar's MoE programs on local executors, and passes on its tagged lines. */
public final class StageApplication {
  static final String TAG = "@moe ";

  private StageApplication() {}

  /** With {@code gpu}, all executors share GPU 0. */
  static List<String> run(
      Class<?> program,
      String name,
      int executors,
      boolean gpu,
      Map<String, String> more,
      String... arguments)
      throws IOException {
    Map<String, String> settings = new HashMap<>(gpu ? SparkHome.sharingGpuZero() : Map.of());
    settings.put("spark.master", "local-cluster[" + executors + ",1,2048]");
    settings.put("spark.driver.host", "127.0.0.1");
    settings.put("spark.ui.enabled", "false");
    settings.put("spark.cores.max", Integer.toString(executors));
    settings.put("spark.scheduler.minRegisteredResourcesRatio", "1");
    settings.put("spark.scheduler.maxRegisteredResourcesWaitingTime", "600s");
    settings.put("spark.jars", Workspace.faroJar() + "," + Workspace.moeJar());
    settings.put("spark.shuffle.manager", SparkHome.MANAGER);
    settings.put("spark.faro.moe.backend", gpu ? "cuda" : "cpu");
    settings.putAll(more);
    Path logs = Files.createDirectories(Workspace.root().resolve("target/bench/logs"));
    Path log = logs.resolve("moe-" + name + ".log");
    List<String> words =
        SparkHome.ofVersion(SparkHome.NEWEST)
            .submit(settings, Workspace.benchJar(), program.getName());
    words.addAll(List.of(arguments));
    ProcessBuilder builder =
        new ProcessBuilder(words).directory(logs.toFile()).redirectError(log.toFile());
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    Process process = builder.start();
    List<String> lines =
        process
            .inputReader(StandardCharsets.UTF_8)
            .lines()
            .filter(line -> line.startsWith(TAG))
            .map(line -> line.substring(TAG.length()))
            .toList();
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException("The Spark application failed; see " + log);
    }
    return lines;
  }

  /** {@code backend} is auto, cpu or cuda. */
  public static void demo(String backend) throws IOException {
    if (!backend.matches("auto|cpu|cuda")) {
      throw new IllegalArgumentException("--backend is '" + backend + "'; choose cpu or cuda");
    }
    boolean gpu = !backend.equals("cpu");
    try {
      if (gpu) {
        MoeBench.requireGpu();
      }
    } catch (IOException e) {
      if (backend.equals("cuda")) {
        throw e;
      }
      System.out.println("There is no usable GPU, so this runs on the CPU.");
      gpu = false;
    }
    run(
            StageDemo.class,
            "demo",
            2,
            gpu,
            Map.of(),
            Workspace.root().resolve("gpu-moe/src/test/models/olmoe").toString())
        .forEach(System.out::println);
  }
}
