package io.faro.moe;

import io.faro.moe.model.Architecture;
import io.faro.moe.model.Checkpoint;
import java.io.IOException;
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
  private final MoeContext context;
  private final MoeConfig config;
  private final int rowBytes;
  private final boolean normalise;

  /** Apart from the experts' streams, so that one batch is routed while another is with them. */
  private final LayerStream worker;

  private final Experts routed;
  private final DeviceWeights weights;
  private boolean closed;

  /** With {@code replacement}, the checkpoint's routed experts are not loaded. */
  MoeLayer(MoeContext context, Checkpoint checkpoint, Experts.@Nullable Factory replacement)
      throws IOException {
    this.context = context;
    config = context.config();
    rowBytes = config.shape.outputBytes();
    Architecture shape = checkpoint.architecture();
    normalise = shape.normalise();
    worker = new LayerStream(context, shape.sharedInner());
    try {
      weights = new DeviceWeights(context, checkpoint, replacement == null, worker.stream);
      try {
        routed =
            replacement != null
                ? replacement.open(context)
                : new Loaded(new GatedExperts(context, shape.inner()), weights);
      } catch (IOException | RuntimeException e) {
        weights.close();
        throw e;
      }
    } catch (IOException | RuntimeException e) {
      worker.close();
      throw e;
    }
  }

  private record Loaded(GatedExperts math, DeviceWeights weights) implements Experts {
    @Override
    public void runExperts(Dispatched batch, DeviceStream stream) throws IOException {
      math.run(batch, weights.experts, stream);
    }

    @Override
    public void close() throws IOException {
      math.close();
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
    worker.stream.waitFor(stream);
    for (long row = 0; row < count; row += worker.maxRows) {
      worker.route(
          ids + row * entryBytes,
          shares + row * entryBytes,
          in + row * rowBytes,
          weights.router,
          (int) Math.min(worker.maxRows, count - row),
          normalise);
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
    routed.runExperts(batch, stream);
  }

  /** Adds the expert that all tokens pass to a combined output. Only Qwen2-MoE has one. */
  public void addSharedExpert(
      DeviceBuffer tokens, DeviceBuffer output, int count, DeviceStream stream) {
    long in = addressOf("tokens", tokens, count, rowBytes);
    long out = addressOf("output", output, count, rowBytes);
    if (weights.shared != null) {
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
          "%s has %s bytes, but %s tokens need %s, of this context and starting on a multiple of 4"
              .formatted(name, buffer.sizeBytes(), count, count * tokenBytes));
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

  /** Waits for the layer's work, and frees its memory. */
  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      try (weights;
          worker) {
        routed.close();
      }
    }
  }
}
