package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Python package against transformers alone. The scripts check every value themselves. */
@Tag("cluster")
class WholeModelsIT {
  private static final String NEWEST_TRANSFORMERS = "5.17.0";
  private static final String OLDEST_TRANSFORMERS = "5.9.0";
  private static final String TRAINED = "trained-model";
  private static final Duration LIMIT = Duration.ofMinutes(20);

  @TempDir Path models;

  private static String python(String name, String transformers, String... arguments)
      throws Exception {
    String python =
        Command.run(
                "torch-env",
                List.of(
                    Workspace.root().resolve("scripts/torch-env").toString(),
                    transformers,
                    transformers.equals(NEWEST_TRANSFORMERS) ? "--with-references" : ""),
                LIMIT)
            .succeeded()
            .output()
            .strip()
            .lines()
            .reduce("", (earlier, last) -> last);
    List<String> words =
        new ArrayList<>(
            List.of(
                "env",
                "-u",
                "SPARK_HOME",
                "HF_HUB_OFFLINE=" + (name.equals(TRAINED) ? 0 : 1),
                "GLOO_SOCKET_IFNAME=lo",
                "SPARK_LOCAL_IP=127.0.0.1",
                "PYTHONDONTWRITEBYTECODE=1",
                "PYTHONPATH="
                    + Workspace.root().resolve("python")
                    + ":"
                    + Workspace.root().resolve("benchmarks/src/main/python"),
                "PYSPARK_PYTHON=" + python,
                "PYSPARK_SUBMIT_ARGS=--master local[3] --driver-java-options -XX:TieredStopAtLevel=1 --conf spark.shuffle.manager="
                    + FaroClasses.MANAGER
                    + " --jars '"
                    + Workspace.faroJar()
                    + ","
                    + Workspace.moeJar()
                    + "' pyspark-shell",
                python));
    words.addAll(List.of(arguments));
    return Command.run(name, words, LIMIT).succeeded().output();
  }

  private void underTorchrun(String transformers, int ranks) throws Exception {
    String output =
        python(
            "torchrun-" + transformers,
            transformers,
            "-m",
            "torch.distributed.run",
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0",
            "--local-addr=127.0.0.1",
            "--nproc-per-node=" + ranks,
            Conda.SCRIPTS + "/torch_ranks.py",
            models.toString());
    assertThat(output.split("Ran 8 tests", -1)).hasSize(ranks + 1);
  }

  private void onSpark(String transformers) throws Exception {
    assertThat(
            python(
                "text-models-" + transformers,
                transformers,
                Conda.SCRIPTS + "/text_models.py",
                models.toString()))
        .contains("Ran 8 tests", "faro_moe: 1 texts were longer than max_length");
  }

  @Test
  void sevenFamiliesMatchWithoutSpark() throws Exception {
    underTorchrun(NEWEST_TRANSFORMERS, 2);
  }

  @Test
  void embedAndScoreMatchOnOneToThreeRanks() throws Exception {
    onSpark(NEWEST_TRANSFORMERS);
  }

  @Test
  @Tag("slow")
  void theOldestTransformersWorksToo() throws Exception {
    underTorchrun(OLDEST_TRANSFORMERS, 3);
    onSpark(OLDEST_TRANSFORMERS);
  }

  @Test
  @Tag("slow")
  void packingAndCompilingChangeNoResultAndQuantisedCheckpointsLoad() throws Exception {
    assertThat(
            python(
                "packed-models",
                NEWEST_TRANSFORMERS,
                Conda.SCRIPTS + "/packed_models.py",
                models.toString()))
        .contains("Ran 5 tests");
  }

  @Test
  @Tag("slow")
  void aTrainedModelGivesTheNumbersOfLmEvalAndSentenceTransformers() throws Exception {
    assertThat(
            python(
                TRAINED,
                NEWEST_TRANSFORMERS,
                Conda.SCRIPTS + "/trained_model.py",
                models.toString()))
        .contains("Ran 3 tests");
  }
}
