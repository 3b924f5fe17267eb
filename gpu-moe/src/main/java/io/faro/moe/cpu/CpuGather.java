package io.faro.moe.cpu;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import java.nio.ByteBuffer;

/**
 * {@link KernelJob.Kernel#GATHER} and {@link KernelJob.Kernel#REDUCE}, in the same order of
 * operations as on a GPU.
 */
final class CpuGather {
  private CpuGather() {}

  static void token(KernelJob job, int token, Encoding outputType) {
    Shape shape = job.shape;
    int routeBytes = shape.topK() * KernelJob.ROUTE_BYTES;
    ByteBuffer routes = HostMemory.view(job.routes + (long) token * routeBytes, routeBytes);
    float[] sums = new float[shape.hidden()];
    float total = 0;
    for (int at = 0; at < routeBytes; at += KernelJob.ROUTE_BYTES) {
      int kind = routes.getInt(at + 12);
      if (kind == KernelJob.ROW) {
        add(sums, routes.getLong(at), shape.type(), routes.getFloat(at + 8));
      }
      total +=
          kind == KernelJob.INVALID
              ? Float.NaN
              : job.normalise && kind != KernelJob.SKIPPED ? routes.getFloat(at + 8) : 0;
    }
    for (int at = 0; at < routeBytes; at += KernelJob.ROUTE_BYTES) {
      if (routes.getInt(at + 12) == KernelJob.PARTIAL) {
        add(sums, routes.getLong(at), Encoding.FP32, 1);
      }
    }
    float factor = total == 0 ? 1 : 1 / total;
    int outputBytes = sums.length * outputType.bytes;
    ByteBuffer output = HostMemory.view(job.output + (long) token * outputBytes, outputBytes);
    for (int i = 0; i < sums.length; i++) {
      outputType.put(output, i * outputType.bytes, sums[i] * factor);
    }
  }

  private static void add(float[] sums, long address, Encoding type, float weight) {
    ByteBuffer row = HostMemory.view(address, sums.length * type.bytes);
    for (int i = 0; i < sums.length; i++) {
      // Math.fma is very slow where the processor lacks it. The product is exact in a double.
      sums[i] = (float) ((double) weight * type.get(row, i * type.bytes) + sums[i]);
    }
  }
}
