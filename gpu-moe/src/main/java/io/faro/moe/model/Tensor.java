package io.faro.moe.model;

import io.faro.moe.backend.Encoding;
import java.io.IOException;
import java.util.List;

/** A tensor whose bytes are known to be in its file, from {@code offset} on. */
public record Tensor(ModelFiles files, String file, long offset, Encoding type, List<Long> shape) {
  public long values() {
    return shape.stream().reduce(1L, (a, b) -> a * b);
  }

  /** The part with this first index. */
  Tensor at(int index) {
    return new Tensor(
        files,
        file,
        offset + index * (values() / shape.get(0)) * type.bytes,
        type,
        shape.subList(1, shape.size()));
  }

  public float[] toFloats() throws IOException {
    float[] all = new float[Math.toIntExact(values())];
    try (TensorReader reader = new TensorReader()) {
      reader.read(
          this,
          Encoding.FP32,
          (first, part) ->
              part.asFloatBuffer().get(all, (int) first, part.remaining() / Float.BYTES));
    }
    return all;
  }
}
