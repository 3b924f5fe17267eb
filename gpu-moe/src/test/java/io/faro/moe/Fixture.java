package io.faro.moe;

import io.faro.moe.model.ModelFiles;
import io.faro.moe.model.Safetensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * A tiny, untrained model, and what transformers computed with its layer 1. See make_fixtures.py.
 */
public record Fixture(Path folder) {
  public static final int LAYER = 1;

  public static Fixture of(String family) {
    return new Fixture(Path.of(System.getProperty("faro.root"), "gpu-moe/src/test/models", family));
  }

  /** One of input, output, experts and weights. */
  public float[] expected(String name) throws IOException {
    return new Safetensors(new ModelFiles.Local(folder), "expected.safetensors")
        .get(name)
        .toFloats();
  }

  public Path copyTo(Path target) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.toList()) {
        Files.copy(file, target.resolve(file.getFileName()));
      }
    }
    return target;
  }
}
