package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.moe.Fixture;
import io.faro.moe.Gpu;
import io.faro.moe.PlacementJob;
import io.faro.moe.SparkMoeJob;
import io.faro.spark.conf.FaroClasses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** MoE ranks as barrier tasks on two executors. The job checks every value itself. */
@Tag("cluster")
class MoeIT {
  static List<String> command(String version, Map<String, String> settings, String... arguments)
      throws IOException {
    Map<String, String> all = new LinkedHashMap<>(Submit.twoExecutors(1));
    all.put("spark.jars", Workspace.faroJar() + "," + Workspace.moeJar());
    all.putAll(settings);
    Path jobJar =
        Path.of(SparkMoeJob.class.getProtectionDomain().getCodeSource().getLocation().getPath());
    List<String> words =
        SparkHome.ofVersion(version).submit(all, jobJar, SparkMoeJob.class.getName());
    words.addAll(List.of(arguments));
    return words;
  }

  private static Command run(
      String name, String version, Map<String, String> settings, String... arguments)
      throws Exception {
    return Command.run("moe-" + name, command(version, settings, arguments), Duration.ofMinutes(4));
  }

  @Test
  void cpuRanksExchangeOverShm() throws Exception {
    assertThat(run("cpu", SparkHome.NEWEST, Map.of(), "500").succeeded().output())
        .containsPattern("@rank 0 attempt 0 cpu \\[direct, shm] sent [1-9]")
        .containsPattern("@rank 1 attempt 0 cpu \\[shm, direct] sent [1-9]");
  }

  @Test
  @Tag("slow")
  void besideFarosShuffleRanksUseTheExecutorsRuntimeWithinItsBudget() throws Exception {
    Map<String, String> settings =
        Map.of(
            "spark.shuffle.manager",
            FaroClasses.MANAGER,
            "spark.faro.pinned.max",
            "1m",
            "spark.authenticate",
            "true",
            "spark.authenticate.secret",
            "test");
    String output = run("runtime", SparkHome.NEWEST, settings, "500").succeeded().output();
    assertThat(
            Pattern.compile("shm.* sent [1-9]\\d*, pinned in the runtime (\\d+)")
                .matcher(output)
                .results()
                .map(found -> Long.valueOf(found.group(1))))
        .hasSize(2)
        .allMatch(bytes -> bytes > 0 && bytes <= 1 << 20);
  }

  @Test
  @Tag("slow")
  void aRankThatDiesInMidRoundCostsOneStageRetry() throws Exception {
    assertThat(run("die", SparkHome.NEWEST, Map.of(), "50", "die").succeeded().output())
        .contains("@rank 0 attempt 1 cpu", "@rank 1 attempt 1 cpu");
  }

  @Test
  @Tag("slow")
  void byDefaultEachGpuOfEachExecutorGetsOneRank(@TempDir Path folder) throws Exception {
    Path script =
        Files.writeString(
            folder.resolve("gpus"),
            "#!/bin/sh\necho '{\"name\": \"gpu\", \"addresses\": [\"0\", \"1\"]}'\n");
    assertThat(script.toFile().setExecutable(true)).isTrue();
    Map<String, String> settings =
        Map.of(
            "spark.master",
            "local-cluster[2,4,1024]",
            "spark.executor.cores",
            "4",
            "spark.cores.max",
            "8",
            "spark.scheduler.minRegisteredResourcesRatio",
            "0",
            "spark.worker.resource.gpu.discoveryScript",
            script.toString(),
            "spark.worker.resource.gpu.amount",
            "2",
            "spark.executor.resource.gpu.amount",
            "2",
            "spark.task.resource.gpu.amount",
            "0.5",
            "spark.faro.moe.backend",
            "cpu");
    List<String> words = command(SparkHome.NEWEST, settings);
    words.replaceAll(
        word -> word.replace(SparkMoeJob.class.getName(), PlacementJob.class.getName()));
    assertThat(Command.run("moe-placement", words, Duration.ofMinutes(5)).succeeded().output())
        .contains("@gpus [[0], [1], [10], [11]]");
  }

  @Test
  void theExampleRunsWithoutSpark() throws Exception {
    String slf4j =
        org.slf4j.Logger.class.getProtectionDomain().getCodeSource().getLocation().getPath();
    Command run =
        Command.run(
            "moe-example",
            List.of(
                Workspace.java(),
                "-cp",
                Workspace.faroJar() + ":" + Workspace.moeJar() + ":" + slf4j,
                Workspace.root().resolve("gpu-moe/examples/TwoRanks.java").toString()),
            Duration.ofMinutes(2));
    assertThat(run.succeeded().output())
        .contains(
            "rank 0 on cpu: rows by expert [0, 2], output [0.75, 1.5, 2.25]", "rank 1 on cpu");
  }

  @Test
  void cudaWithoutAGpuIsAnError() throws Exception {
    Command run =
        run(
            "no-gpu",
            SparkHome.NEWEST,
            Map.of("spark.faro.moe.backend", "cuda", "spark.stage.maxConsecutiveAttempts", "1"),
            "50");
    assertThat(run.status()).isNotZero();
    assertThat(run.output())
        .contains("spark.faro.moe.backend=cuda, but Spark gave this task no GPU")
        .doesNotContain("@rank");
  }

  @ParameterizedTest
  @CsvSource({"false,ipc,0", "true,shm,[1-9]"})
  void gpuRanksExchangeByIpcAndByTransport(boolean transportOnly, String path, String sent)
      throws Exception {
    Gpu.assumePresent();
    Map<String, String> settings = new HashMap<>(SparkHome.sharingGpuZero());
    settings.put("spark.faro.moe.transportOnly", Boolean.toString(transportOnly));
    assertThat(run("cuda-" + path, SparkHome.NEWEST, settings, "3000").succeeded().output())
        .containsPattern("@rank 0 attempt 0 cuda \\[direct, " + path + "] sent " + sent)
        .containsPattern("@rank 1 attempt 0 cuda \\[" + path + ", direct] sent " + sent);
  }

  @Test
  @Tag("slow")
  void theDemoEmbedsSentences() throws Exception {
    assertThat(
            Command.run(
                    "demo-moe",
                    Command.tool("demo", "moe", "--backend", "cpu"),
                    Duration.ofMinutes(10))
                .succeeded()
                .output())
        .containsPattern("Stir the onions.* Fry the garlic")
        .containsPattern("Quarterly revenue.* The company's profits")
        .containsPattern("log-probability\\s+The capital of France is Paris");
  }

  @Test
  @Tag("slow")
  void theStageRunsOnTheOldestSparkWithoutFarosShuffle() throws Exception {
    List<String> words =
        SparkHome.ofVersion(SparkHome.OLDEST)
            .submit(
                Map.of(
                    "spark.master",
                    "local-cluster[2,1,1024]",
                    "spark.driver.host",
                    "127.0.0.1",
                    "spark.ui.enabled",
                    "false",
                    "spark.jars",
                    Workspace.faroJar() + "," + Workspace.moeJar()),
                Workspace.benchJar(),
                "io.faro.bench.moe.StageDemo");
    words.add(Fixture.of("granitemoe").folder().toString());
    assertThat(Command.run("stage-oldest", words, Duration.ofMinutes(10)).succeeded().output())
        .contains(
            "paths [direct, shm]", "paths [shm, direct]", "All 100000 outputs match transformers")
        .containsPattern("Tokens for each expert: \\[[1-9]");
  }
}
