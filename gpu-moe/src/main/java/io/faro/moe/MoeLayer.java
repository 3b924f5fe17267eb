package io.faro.moe;

import io.faro.moe.cpu.CpuBackend;
import io.faro.moe.model.Checkpoint;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A model's router and one rank's experts, on that rank's device. On a GPU they run on cuBLAS. One
 * thread uses it at a time, and closes it before its context.
 *
 * <p>{@link #apply} does everything. To route by other means, or to keep two batches in flight,
 * call the steps around the context's dispatch and combine. Each step reads its inputs on the given
 * stream, and its results are ready there.
 */
public final class MoeLayer implements Experts {
  /** One expert's product seldom fills a whole number of waves on a GPU, so several run at once. */
  private static final int GPU_EXPERT_WORKERS = 4;

  private final MoeContext context;
  private final MoeConfig config;
  private final int rowBytes;
  private final List<LayerStream> workers = new ArrayList<>();
  private final DeviceWeights weights;
  private final @Nullable Experts replacement;
  private boolean closed;

  /**
   * With {@code replacement}, the checkpoint's routed experts are not loaded. The layer closes it.
   */
  MoeLayer(MoeContext context, Checkpoint checkpoint, @Nullable Experts replacement)
      throws IOException {
    this.replacement = replacement;
    this.context = context;
    config = context.config();
    rowBytes = config.shape.outputBytes();
    try {
      // The first serves tokens, so that one batch is routed while another is with the experts.
      int team =
          replacement != null
              ? 0
              : context.backend().equals(CpuBackend.NAME) ? 1 : GPU_EXPERT_WORKERS;
      for (int i = 0; i <= team; i++) {
        workers.add(new LayerStream(context, checkpoint.architecture()));
      }
      weights = new DeviceWeights(context, checkpoint, replacement == null, workers.get(0).stream);
    } catch (IOException | RuntimeException e) {
      closeWorkers();
      throw e;
    }
  }

  /**
   * The block's output for {@code count} tokens. It is collective, like dispatch.
   *
   * @param expertIds gets {@code topK} ints for each token, the best expert first
   * @param routingWeights gets a float beside each id
   * @param output must not overlap {@code tokens}
   */
  public void apply(
      DeviceBuffer tokens,
      DeviceBuffer expertIds,
      DeviceBuffer routingWeights,
      DeviceBuffer output,
      int count,
      DeviceStream stream)
      throws IOException {
    route(tokens, expertIds, routingWeights, count, stream);
    Dispatched batch = context.dispatch(tokens, expertIds, routingWeights, count, stream);
    runExperts(batch, stream);
    context.combine(batch, output, stream);
    addSharedExpert(tokens, output, count, stream);
  }

  /**
   * A token with a NaN or an infinity gets the first experts and NaN for weights, and so for its
   * output.
   */
  public void route(
      DeviceBuffer tokens,
      DeviceBuffer expertIds,
      DeviceBuffer routingWeights,
      int count,
      DeviceStream stream) {
    int entryBytes = 4 * config.topK();
    long in = addressOf("tokens", tokens, count, rowBytes);
    long ids = addressOf("expertIds", expertIds, count, entryBytes);
    long shares = addressOf("routingWeights", routingWeights, count, entryBytes);
    LayerStream worker = workers.get(0);
    worker.stream.waitFor(stream);
    for (long row = 0; row < count; row += worker.maxRows) {
      worker.route(
          ids + row * entryBytes,
          shares + row * entryBytes,
          in + row * rowBytes,
          weights.router,
          (int) Math.min(worker.maxRows, count - row));
    }
    stream.waitFor(worker.stream);
  }

  /**
   * Turns a dispatched batch's rows into its outputs. It waits for the dispatch, to learn the
   * counts.
   */
  @Override
  public void runExperts(Dispatched batch, DeviceStream stream) throws IOException {
    checkOpen();
    batch.checkInFlight(context);
    if (replacement != null) {
      replacement.runExperts(batch, stream);
      return;
    }
    int[] offsets = batch.offsets();
    List<LayerStream> team = workers.subList(1, workers.size());
    team.forEach(worker -> worker.stream.waitFor(stream));
    int turn = 0;
    for (int expert = 0; expert < weights.experts.size(); expert++) {
      for (long row = offsets[expert]; row < offsets[expert + 1]; row += team.get(0).maxRows) {
        LayerStream worker = team.get(turn++ % team.size());
        worker.runExpert(
            batch.outputs().address() + row * rowBytes,
            batch.rows().address() + row * rowBytes,
            weights.experts.get(expert),
            (int) Math.min(worker.maxRows, offsets[expert + 1] - row));
      }
    }
    team.forEach(worker -> stream.waitFor(worker.stream));
  }

  /** Adds the expert that all tokens pass to a combined output. Only Qwen2-MoE has one. */
  public void addSharedExpert(
      DeviceBuffer tokens, DeviceBuffer output, int count, DeviceStream stream) {
    long in = addressOf("tokens", tokens, count, rowBytes);
    long out = addressOf("output", output, count, rowBytes);
    if (weights.shared != null) {
      LayerStream worker = workers.get(0);
      worker.stream.waitFor(stream);
      for (long row = 0; row < count; row += worker.maxRows) {
        worker.addGatedExpert(
            out + row * rowBytes,
            in + row * rowBytes,
            weights.shared,
            weights.sharedGate,
            (int) Math.min(worker.maxRows, count - row));
      }
      stream.waitFor(worker.stream);
    }
  }

  private long addressOf(String name, DeviceBuffer buffer, long count, int tokenBytes) {
    checkOpen();
    if (count < 0
        || buffer.context != context
        || buffer.sizeBytes() < count * tokenBytes
        || buffer.address() % 4 != 0) {
      throw new IllegalArgumentException(
          name
              + " has "
              + buffer.sizeBytes()
              + " bytes, but "
              + count
              + " tokens need "
              + count * tokenBytes
              + ", of this context and starting on a multiple of 4");
    }
    return buffer.address();
  }

  private void checkOpen() {
    if (closed || context.isClosed()) {
      throw new IllegalStateException("The layer or its context has been closed");
    }
  }

  /** The device memory that this rank's weights take. */
  public long weightBytes() {
    return weights.sizeBytes();
  }

  private void closeWorkers() throws IOException {
    for (LayerStream worker : workers) {
      worker.close();
    }
    if (replacement != null) {
      replacement.close();
    }
  }

  /** Waits for the layer's work, and frees its memory. */
  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      closeWorkers();
      weights.close();
    }
  }
}
