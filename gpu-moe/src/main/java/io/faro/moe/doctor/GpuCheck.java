package io.faro.moe.doctor;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.cuda.CudaBackend;
import io.faro.moe.ring.Ring;
import io.faro.moe.ring.RingLimits;
import io.faro.moe.ring.SelfTest;
import io.faro.spark.doctor.ExtraCheck;
import io.faro.spark.doctor.Finding;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs the resident kernel's self-test on each GPU, and opens cuBLAS. */
public final class GpuCheck implements ExtraCheck {
  private static final WaitPolicy WAIT_POLICY = new WaitPolicy(10_000, () -> {});

  @Override
  public List<Finding> run() {
    int gpus;
    try {
      gpus = CudaBackend.count();
    } catch (IllegalStateException e) {
      return List.of(
          Finding.warn(
              "gpu",
              "None can be used. MoE runs on the CPU, and fails in tasks that Spark gives a GPU",
              String.valueOf(e.getMessage())));
    }
    List<Finding> findings = new ArrayList<>();
    for (int gpu = 0; gpu < gpus; gpu++) {
      try {
        examine(gpu, gpu == gpus - 1, findings);
      } catch (IOException | IllegalStateException e) {
        findings.add(
            Finding.fail(
                "gpu",
                gpu + ": " + e.getMessage(),
                "See whether nvidia-smi shows it healthy and free"));
      }
    }
    return findings;
  }

  private static void examine(int gpu, boolean withCublas, List<Finding> findings)
      throws IOException {
    Backend backend = new CudaBackend(gpu);
    Ring ring = null;
    try {
      ring = new Ring(backend, Encoding.BF16, List.of(), RingLimits.DEFAULTS, WAIT_POLICY);
      int multiprocessor = SelfTest.run(ring).multiprocessor();
      ring.stop();
      findings.add(
          Finding.ok(
              "gpu",
              "%s is %s; a kernel on SM %s has answered rightly"
                  .formatted(gpu, backend.description(), multiprocessor)));
      if (withCublas) {
        findings.add(cublas(backend));
      }
    } finally {
      if (ring != null) {
        ring.close();
      }
      // Closing would wait for a stuck kernel.
      if (ring == null || !ring.isAbandoned()) {
        backend.close();
      }
    }
  }

  private static Finding cublas(Backend backend) {
    try {
      backend.openLayerMath(Encoding.BF16, 0).close();
      return Finding.ok("cublas", "It loads");
    } catch (IllegalStateException e) {
      return Finding.warn(
          "cublas",
          "It does not load, so only your own experts can run on the GPU",
          String.valueOf(e.getMessage()));
    }
  }
}
