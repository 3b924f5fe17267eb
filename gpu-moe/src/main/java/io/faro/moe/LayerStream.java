package io.faro.moe;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.LayerMath;
import java.io.IOException;

/** A stream with its own scratch memory, on which a layer computes a bounded number of rows. */
final class LayerStream implements AutoCloseable {
  private static final int MAX_ROWS = 4096;
  private static final long MAX_SCRATCH_BYTES = 256 << 20;
  private static final int ROW_ALIGNMENT = 64;

  final DeviceStream stream;
  final int maxRows;
  private final DeviceBuffer scratch;
  private final LayerMath math;
  private final MoeContext context;
  private final MoeConfig shape;
  private final Encoding type;
  private final long logits;
  private final long gateAndUp;
  private final long activated;
  private final long sharedOutput;
  private boolean closed;

  /** {@code maxInner} is the width inside the widest expert. */
  LayerStream(MoeContext context, int maxInner) {
    this.context = context;
    shape = context.config();
    type = context.config().type().encoding;
    long innerBytes = (long) maxInner * type.bytes;
    long rowBytes = 4L * shape.experts() + 3 * innerBytes + (long) shape.hidden() * type.bytes;
    long wanted =
        Math.min(
            context.config().maxReceivedRows(), Math.min(MAX_ROWS, MAX_SCRATCH_BYTES / rowBytes));
    maxRows = (int) (wanted + Math.floorMod(-wanted, ROW_ALIGNMENT));
    scratch = context.allocate(maxRows * rowBytes);
    logits = scratch.address();
    gateAndUp = logits + 4L * maxRows * shape.experts();
    activated = gateAndUp + 2L * maxRows * innerBytes;
    sharedOutput = activated + maxRows * innerBytes;
    stream = context.newStream();
    try {
      math = context.backend.openLayerMath(type, stream.handle());
    } catch (RuntimeException e) {
      scratch.close();
      throw e;
    }
  }

  void route(long ids, long weights, long tokens, long router, int rows, boolean normalise) {
    math.multiply(logits, Encoding.FP32, tokens, router, rows, shape.experts(), shape.hidden());
    math.choose(ids, weights, logits, rows, shape.experts(), shape.topK(), normalise);
  }

  /** {@code out} may be {@code in}. */
  void runExpert(long out, long in, DeviceWeights.Expert expert, int rows) {
    math.multiply(
        gateAndUp, type, in, expert.gateAndUp(), rows, 2 * expert.inner(), shape.hidden());
    math.activate(activated, gateAndUp, rows, expert.inner());
    math.multiply(out, type, activated, expert.down(), rows, shape.hidden(), expert.inner());
  }

  void addGatedExpert(long out, long in, DeviceWeights.Expert expert, long gate, int rows) {
    runExpert(sharedOutput, in, expert, rows);
    math.multiply(logits, Encoding.FP32, in, gate, rows, 1, shape.hidden());
    math.addGated(out, sharedOutput, logits, rows, shape.hidden());
  }

  @Override
  public void close() throws IOException {
    if (closed) {
      return;
    }
    closed = true;
    try {
      stream.close();
    } finally {
      if (!context.resources.isAbandoned()) {
        math.close();
      }
      scratch.close();
    }
  }
}
