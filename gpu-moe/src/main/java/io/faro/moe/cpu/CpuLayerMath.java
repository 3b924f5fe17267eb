package io.faro.moe.cpu;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.LayerMath;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;

/** {@link LayerMath} on the common thread pool. */
record CpuLayerMath(Encoding type) implements LayerMath {
  private static final int TILE_ROWS = 256;
  private static final int TILE_OUTPUTS = 64;

  private static ByteBuffer matrix(long address, long rows, int width, Encoding type) {
    return HostMemory.view(address, Math.toIntExact(rows * width * type.bytes));
  }

  /** With the input transposed, the inner loop sums no lanes, so the JIT vectorises it. */
  @Override
  public void multiply(
      long out, Encoding outType, long in, long weights, int rows, int outputs, int inputs) {
    ByteBuffer source = matrix(in, rows, inputs, type);
    ByteBuffer factors = matrix(weights, outputs, inputs, type);
    ByteBuffer target = matrix(out, rows, outputs, outType);
    float[][] columns = new float[inputs][Math.min(rows, TILE_ROWS)];
    for (int tile = 0; tile < rows; tile += TILE_ROWS) {
      int first = tile;
      int count = Math.min(TILE_ROWS, rows - first);
      for (int row = 0; row < count; row++) {
        for (int i = 0; i < inputs; i++) {
          columns[i][row] = type.get(source, ((first + row) * inputs + i) * type.bytes);
        }
      }
      IntStream.range(0, (outputs + TILE_OUTPUTS - 1) / TILE_OUTPUTS)
          .parallel()
          .forEach(
              group -> {
                float[] sums = new float[count];
                for (int n = group * TILE_OUTPUTS;
                    n < Math.min(outputs, (group + 1) * TILE_OUTPUTS);
                    n++) {
                  Arrays.fill(sums, 0);
                  for (int i = 0; i < inputs; i++) {
                    addScaled(sums, columns[i], type.get(factors, (n * inputs + i) * type.bytes));
                  }
                  for (int row = 0; row < count; row++) {
                    outType.put(target, ((first + row) * outputs + n) * outType.bytes, sums[row]);
                  }
                }
              });
    }
  }

  private static void addScaled(float[] sums, float[] values, float factor) {
    for (int i = 0; i < sums.length; i++) {
      sums[i] += factor * values[i];
    }
  }

  private static float sigmoid(float x) {
    return (float) (1 / (1 + Math.exp(-x)));
  }

  @Override
  public void activate(long out, long in, int rows, int width) {
    ByteBuffer source = matrix(in, rows, 2 * width, type);
    ByteBuffer target = matrix(out, rows, width, type);
    for (int row = 0; row < rows; row++) {
      for (int i = 0; i < width; i++) {
        float gate = type.get(source, (2 * row * width + i) * type.bytes);
        float up = type.get(source, ((2 * row + 1) * width + i) * type.bytes);
        type.put(target, (row * width + i) * type.bytes, gate * sigmoid(gate) * up);
      }
    }
  }

  @Override
  public void choose(
      long ids, long weights, long logits, int rows, int experts, int topK, boolean normalise) {
    FloatBuffer source = matrix(logits, rows, experts, Encoding.FP32).asFloatBuffer();
    IntBuffer idsOut = matrix(ids, rows, topK, Encoding.FP32).asIntBuffer();
    FloatBuffer weightsOut = matrix(weights, rows, topK, Encoding.FP32).asFloatBuffer();
    float[] left = new float[experts];
    float[] chosen = new float[topK];
    for (int row = 0; row < rows; row++) {
      source.get(left);
      boolean finite = IntStream.range(0, experts).allMatch(expert -> Float.isFinite(left[expert]));
      for (int k = 0; k < topK; k++) {
        int best = finite ? largest(left) : k;
        idsOut.put(best);
        chosen[k] = finite ? left[best] : Float.NaN;
        left[best] = Float.NEGATIVE_INFINITY;
      }
      double sum = sumOfExp(chosen, chosen[0]) + (normalise ? 0 : sumOfExp(left, chosen[0]));
      for (float logit : chosen) {
        weightsOut.put((float) (Math.exp(logit - chosen[0]) / sum));
      }
    }
  }

  private static int largest(float[] values) {
    int best = 0;
    for (int i = 1; i < values.length; i++) {
      best = values[i] > values[best] ? i : best;
    }
    return best;
  }

  private static double sumOfExp(float[] logits, float top) {
    double sum = 0;
    for (float logit : logits) {
      sum += Math.exp(logit - top);
    }
    return sum;
  }

  @Override
  public void addGated(long out, long in, long logits, int rows, int width) {
    ByteBuffer target = matrix(out, rows, width, type);
    ByteBuffer source = matrix(in, rows, width, type);
    FloatBuffer gates = matrix(logits, rows, 1, Encoding.FP32).asFloatBuffer();
    for (int row = 0, at = 0; row < rows; row++) {
      float gate = sigmoid(gates.get(row));
      for (int i = 0; i < width; i++, at += type.bytes) {
        type.put(target, at, type.get(target, at) + gate * type.get(source, at));
      }
    }
  }

  @Override
  public void close() {}
}
