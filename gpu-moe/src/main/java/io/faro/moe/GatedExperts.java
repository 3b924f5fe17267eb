package io.faro.moe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Computes {@code down(silu(gate x) * up x)} for one rank's experts, with weights that you hold. On
 * a GPU it runs on cuBLAS. One thread uses it at a time, and closes it before its context.
 */
public final class GatedExperts implements AutoCloseable {
  /** One expert's product seldom fills a whole number of waves on a GPU, so several run at once. */
  private static final int GPU_WORKERS = 4;

  private final MoeContext context;
  private final int inner;
  private final DeviceStream offsetsStream;
  private final List<LayerStream> workers = new ArrayList<>();

  /**
   * Allocates scratch memory for experts of this inner width.
   *
   * @throws IllegalStateException if the GPU's cuBLAS does not load
   */
  public GatedExperts(MoeContext context, int inner) throws IOException {
    if (inner < 1 || context.config().fp8Dispatch()) {
      throw new IllegalArgumentException(
          "Gated experts need an inner width of 1 or more and no FP8, but got %s and %s"
              .formatted(inner, context.config()));
    }
    this.context = context;
    this.inner = inner;
    offsetsStream = context.newStream();
    try {
      while (workers.size() < (context.backend.isGpu() ? GPU_WORKERS : 1)) {
        workers.add(new LayerStream(context, inner));
      }
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /**
   * Turns a batch's rows into its outputs, on {@code stream}. It waits for the dispatch, to learn
   * the counts. The weights are of the tokens' type, and row-major.
   *
   * @param gateAndUp a matrix of [2 x inner, hidden] for each of this rank's experts, the gate's
   *     rows first
   * @param down a matrix of [hidden, inner] for each
   */
  public void run(Dispatched batch, DeviceBuffer gateAndUp, DeviceBuffer down, DeviceStream stream)
      throws IOException {
    long matrixBytes = (long) inner * context.config().shape.outputBytes();
    int experts = context.config().expertsOf(context.rank());
    if (gateAndUp.sizeBytes() != 2L * experts * matrixBytes
        || down.sizeBytes() != experts * matrixBytes) {
      throw new IllegalArgumentException(
          "The weights have %s and %s bytes, but %s experts need %s and "
                  .formatted(
                      gateAndUp.sizeBytes(), down.sizeBytes(), experts, 2L * experts * matrixBytes)
              + experts * matrixBytes);
    }
    run(
        batch,
        IntStream.range(0, experts)
            .mapToObj(
                i ->
                    new DeviceWeights.Expert(
                        gateAndUp.address() + 2L * i * matrixBytes,
                        down.address() + i * matrixBytes,
                        inner))
            .toList(),
        stream);
  }

  void run(Dispatched batch, List<DeviceWeights.Expert> experts, DeviceStream stream)
      throws IOException {
    batch.checkInFlight(context);
    int[] offsets = context.resources.earlyOffsets(batch.slot, offsetsStream.handle());
    int rowBytes = context.config().shape.outputBytes();
    if (batch.slot.stream != stream.handle()) {
      context.backend.order(batch.slot.stream, stream.handle());
    }
    workers.forEach(worker -> worker.stream.waitFor(stream));
    int turn = 0;
    for (int expert = 0; expert < experts.size(); expert++) {
      for (long row = offsets[expert]; row < offsets[expert + 1]; row += workers.get(0).maxRows) {
        LayerStream worker = workers.get(turn++ % workers.size());
        worker.runExpert(
            batch.outputs().address() + row * rowBytes,
            batch.rows().address() + row * rowBytes,
            experts.get(expert),
            (int) Math.min(worker.maxRows, offsets[expert + 1] - row));
      }
    }
    workers.forEach(worker -> stream.waitFor(worker.stream));
  }

  /** Waits for the experts' work, and frees the scratch memory. */
  @Override
  public void close() throws IOException {
    for (LayerStream worker : workers) {
      worker.close();
    }
    offsetsStream.close();
  }
}
