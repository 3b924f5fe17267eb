package io.faro.bench.moe;

import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Embeds some sentences from PySpark. With a GPU it also runs {@link StageDemo}, which needs no
 * PyTorch for CUDA.
 */
public final class MoeDemo {
  private static final String NEEDS = "torch, transformers 5, jpype1, pyspark and pyarrow";

  private MoeDemo() {}

  /** {@code backend} is auto, cpu or cuda. */
  public static void run(String backend, @Nullable String python) throws IOException {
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
    embed(python != null ? python : ownPython(), gpu);
    if (gpu) {
      StageApplication.run(
              StageDemo.class,
              String.class,
              2,
              Map.of(),
              Workspace.root().resolve("gpu-moe/src/test/models/olmoe").toString())
          .forEach(System.out::println);
    }
  }

  private static String ownPython() throws IOException {
    return Workspace.run(
        "Cannot install PyTorch; see above. Give --python an interpreter that has " + NEEDS,
        Workspace.root().resolve("scripts/torch-env").toString());
  }

  private static void embed(String python, boolean gpu) throws IOException {
    Path log =
        Files.createDirectories(Workspace.root().resolve("target/bench/logs"))
            .resolve("moe-embed.log");
    System.out.println(
        "Fetching a model of 270 MB from the Hugging Face Hub and starting Spark, which takes about a minute.");
    ProcessBuilder command = PythonProcess.command(python, "embed_demo.py", gpu ? "cuda" : "cpu");
    // PySpark then uses its own jars, which match it.
    command.environment().remove("SPARK_HOME");
    if (command
            .redirectOutput(ProcessBuilder.Redirect.INHERIT)
            .redirectError(log.toFile())
            .start()
            .onExit()
            .join()
            .exitValue()
        != 0) {
      throw new IOException("The demo failed; see " + log + ". Its Python needs " + NEEDS);
    }
  }
}
