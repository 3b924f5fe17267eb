package io.faro.bench.moe;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs one of this jar's MoE programs on local executors, and passes on its tagged lines. */
final class StageApplication {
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
    settings.putAll(SparkHome.localCluster(executors, 1, 2048));
    settings.put("spark.jars", Workspace.faroJar() + "," + Workspace.moeJar());
    settings.put("spark.shuffle.manager", SparkHome.MANAGER);
    settings.put("spark.faro.moe.backend", gpu ? "cuda" : "cpu");
    settings.putAll(more);
    Path log = Workspace.root().resolve("target/bench/logs/moe-" + name + ".log");
    List<String> words =
        SparkHome.ofVersion(SparkHome.NEWEST)
            .submit(settings, Workspace.benchJar(), program.getName());
    words.addAll(List.of(arguments));
    Process process = SparkHome.start(words, log, true);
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
}
