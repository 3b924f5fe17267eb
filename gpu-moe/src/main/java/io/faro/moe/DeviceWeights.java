package io.faro.moe;

import io.faro.moe.backend.Encoding;
import io.faro.moe.model.Architecture;
import io.faro.moe.model.Checkpoint;
import io.faro.moe.model.Tensor;
import io.faro.moe.model.TensorReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The weights that one rank needs, in one allocation on its device. */
final class DeviceWeights implements AutoCloseable {
  private static final int ALIGNMENT = 256;

  /** The addresses of an expert's two matrices, and its inner width. */
  record Expert(long gateAndUp, long down, int inner) {}

  final long router;
  final List<Expert> experts = new ArrayList<>();
  final @Nullable Expert shared;
  final long sharedGate;
  private final DeviceBuffer memory;
  private final Encoding type;
  private long usedBytes;

  DeviceWeights(MoeContext context, Checkpoint checkpoint, boolean withRouted, DeviceStream stream)
      throws IOException {
    Architecture shape = checkpoint.architecture();
    int first = context.config().firstExpert(context.rank());
    int count = withRouted ? context.config().expertsOf(context.rank()) : 0;
    type = context.config().type().encoding;
    long rows = shape.experts() + 1 + 3 * ((long) count * shape.inner() + shape.sharedInner());
    memory = context.allocate(rows * shape.hidden() * type.bytes + (2L * count + 4) * ALIGNMENT);
    try (TensorReader reader = new TensorReader()) {
      router = upload(reader, List.of(checkpoint.router()), stream);
      for (Checkpoint.Expert expert : checkpoint.experts().subList(first, first + count)) {
        experts.add(upload(reader, expert, shape.inner(), stream));
      }
      Checkpoint.Shared common = checkpoint.shared();
      shared = common == null ? null : upload(reader, common.expert(), shape.sharedInner(), stream);
      sharedGate = common == null ? 0 : upload(reader, List.of(common.gate()), stream);
    } catch (IOException | RuntimeException e) {
      memory.close();
      throw e;
    }
  }

  private Expert upload(
      TensorReader reader, Checkpoint.Expert expert, int inner, DeviceStream stream)
      throws IOException {
    return new Expert(
        upload(reader, expert.gateAndUp(), stream),
        upload(reader, List.of(expert.down()), stream),
        inner);
  }

  /** One after another. Returns the address of the first. */
  private long upload(TensorReader reader, List<Tensor> tensors, DeviceStream stream)
      throws IOException {
    usedBytes += Math.floorMod(-usedBytes, ALIGNMENT);
    long address = memory.address() + usedBytes;
    for (Tensor tensor : tensors) {
      DeviceBuffer target = memory.slice(usedBytes, tensor.values() * type.bytes);
      reader.read(
          tensor,
          type,
          (first, values) ->
              target.slice(first * type.bytes, values.remaining()).write(values, stream));
      usedBytes += target.sizeBytes();
    }
    return address;
  }

  long sizeBytes() {
    return memory.sizeBytes();
  }

  @Override
  public void close() {
    memory.close();
  }
}
