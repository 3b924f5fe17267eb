package io.faro.bench.moe;

import io.faro.harness.SparkApplication;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs one of this jar's MoE programs on local executors, which share GPU 0. */
final class StageApplication {
  private StageApplication() {}

  /** Returns the program's replies. */
  static <T> List<T> run(
      Class<?> program,
      Class<T> reply,
      int executors,
      Map<String, String> more,
      String... arguments)
      throws IOException {
    Map<String, String> settings = new HashMap<>(SparkHome.sharingGpuZero());
    settings.putAll(SparkHome.localCluster(executors, 1, 2048));
    settings.put("spark.jars", Workspace.faroJar() + "," + Workspace.moeJar());
    settings.put("spark.shuffle.manager", FaroClasses.MANAGER);
    settings.put("spark.faro.moe.backend", "cuda");
    settings.putAll(more);
    List<T> replies = new ArrayList<>();
    new SparkApplication(
            SparkHome.ofVersion(SparkHome.NEWEST)
                .submit(settings, Workspace.benchJar(), program.getName(), arguments),
            Workspace.root().resolve("target/bench/logs/" + program.getSimpleName() + ".log"),
            true)
        .forEachReply(reply, replies::add);
    return replies;
  }
}
