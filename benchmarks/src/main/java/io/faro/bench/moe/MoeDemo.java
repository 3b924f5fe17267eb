package io.faro.bench.moe;

import io.faro.harness.Workspace;
import java.io.IOException;
import java.util.Map;

/** Chooses a back end, and runs {@link StageDemo} on two local executors. */
public final class MoeDemo {
  private MoeDemo() {}

  /** {@code backend} is auto, cpu or cuda. */
  public static void run(String backend) throws IOException {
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
    StageApplication.run(
            StageDemo.class,
            "demo",
            2,
            gpu,
            Map.of(),
            Workspace.root().resolve("gpu-moe/src/test/models/olmoe").toString())
        .forEach(System.out::println);
  }
}
