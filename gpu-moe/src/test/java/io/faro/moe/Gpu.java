package io.faro.moe;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** For tests that need one. */
public final class Gpu {
  private Gpu() {}

  /** Where NVIDIA's driver is there, CUDA must work: only its absence skips a test. */
  public static void assumePresent() {
    assumeTrue(isPresent(), "This host has no NVIDIA GPU");
  }

  public static boolean isPresent() {
    return Files.exists(Path.of("/dev/nvidiactl"));
  }
}
