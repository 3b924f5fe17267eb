package io.faro.moe.spark;

import static java.util.Objects.requireNonNull;

import io.faro.moe.DeviceBuffer;
import io.faro.moe.DeviceStream;
import io.faro.moe.Dispatched;
import io.faro.moe.Experts;
import io.faro.moe.HostBuffer;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeLayer;
import io.faro.moe.backend.Encoding;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Some rows on their way through a layer, with their buffers and their stream. It is used again and
 * again.
 */
final class MicroBatch implements AutoCloseable {
  /** Rows wait on the heap for their results, whatever else they carry. */
  private static final long MAX_HELD_BYTES = 16 << 20;

  private final MoeContext context;
  private final RowPlan plan;
  private final Experts experts;
  private final MoeMetrics metrics;
  private final Encoding type;
  private final int tokenBytes;
  private final int topK;
  private final DeviceStream stream;
  private final HostBuffer hostVectors;
  private final HostBuffer hostIds;
  private final HostBuffer hostWeights;
  private final ByteBuffer vectorBytes;
  private final ByteBuffer idBytes;
  private final ByteBuffer weightBytes;
  private final DeviceBuffer tokens;
  private final DeviceBuffer ids;
  private final DeviceBuffer weights;
  private final DeviceBuffer output;
  private final ArrayDeque<UnsafeRow> rows = new ArrayDeque<>();
  private @Nullable Dispatched dispatched;
  private int count;
  private int taken;

  MicroBatch(MoeContext context, RowPlan plan, Experts experts, MoeMetrics metrics) {
    this.metrics = metrics;
    this.context = context;
    this.plan = plan;
    this.experts = experts;
    MoeConfig config = context.config();
    type = Encoding.valueOf(config.type().name());
    tokenBytes = config.hidden() * type.bytes;
    topK = config.topK();
    stream = context.newStream();
    tokens = context.allocate((long) config.capacity() * tokenBytes);
    output = context.allocate(tokens.sizeBytes());
    ids = context.allocate(4L * config.capacity() * topK);
    weights = context.allocate(ids.sizeBytes());
    hostVectors = context.allocateHost((int) tokens.sizeBytes());
    hostIds = context.allocateHost((int) ids.sizeBytes());
    hostWeights = context.allocateHost((int) ids.sizeBytes());
    vectorBytes = hostVectors.bytes();
    idBytes = hostIds.bytes();
    weightBytes = hostWeights.bytes();
  }

  /** Returns whether it got any row. */
  boolean fill(Iterator<UnsafeRow> source) {
    count = 0;
    taken = 0;
    for (long held = 0;
        held < MAX_HELD_BYTES && rows.size() < context.config().capacity() && source.hasNext(); ) {
      UnsafeRow row = source.next().copy();
      rows.add(row);
      held += row.getSizeInBytes();
      if (plan.isToken(row)) {
        plan.vectors().read(row, type, vectorBytes, count * tokenBytes);
        if (plan.routing() != null) {
          plan.routing().read(row, idBytes, weightBytes, 4 * count * topK);
        }
        count++;
      }
    }
    return !rows.isEmpty();
  }

  /** Uploads, routes, dispatches and starts this rank's experts. Returns their load. */
  int[] start() throws IOException {
    hostVectors.upload(tokens, (long) count * tokenBytes, stream);
    if (plan.routing() == null) {
      ((MoeLayer) experts).route(tokens, ids, weights, count, stream);
    } else {
      hostIds.upload(ids, 4L * count * topK, stream);
      hostWeights.upload(weights, 4L * count * topK, stream);
    }
    dispatched = context.dispatch(tokens, ids, weights, count, stream);
    int[] load = dispatched.counts();
    experts.runExperts(dispatched, stream);
    return load;
  }

  /** Combines and starts the download. */
  void finish() throws IOException {
    context.combine(requireNonNull(dispatched), output, stream);
    if (experts instanceof MoeLayer layer) {
      layer.addSharedExpert(tokens, output, count, stream);
    }
    hostVectors.download(output, (long) count * tokenBytes, stream);
    if (plan.routing() == null) {
      hostIds.download(ids, 4L * count * topK, stream);
      hostWeights.download(weights, 4L * count * topK, stream);
    }
  }

  void awaitResults() throws IOException {
    stream.synchronize();
  }

  boolean hasRows() {
    return !rows.isEmpty();
  }

  /** The next row as it came, and what is added to it, as in {@link RowPlan#packedOutput}. */
  Tuple2<UnsafeRow, InternalRow> take() {
    UnsafeRow row = rows.remove();
    @Nullable Object[] added = new Object[plan.addsChoices() ? 3 : 1];
    if (plan.isToken(row)) {
      byte[] vector = new byte[tokenBytes];
      vectorBytes.get(taken * tokenBytes, vector);
      added[0] = vector;
      // The router sends a vector that is not finite to any experts, only to make its output NaN.
      boolean hasChoices =
          plan.routing() != null || !Float.isNaN(weightBytes.getFloat(4 * taken * topK));
      for (int k = 0; !hasChoices && k < topK; k++) {
        metrics.addLoad(idBytes.getInt(4 * (taken * topK + k)), -1);
      }
      if (plan.addsChoices()) {
        int[] chosen = new int[hasChoices ? topK : 0];
        float[] shares = new float[chosen.length];
        idBytes.asIntBuffer().get(taken * topK, chosen);
        weightBytes.asFloatBuffer().get(taken * topK, shares);
        added[1] = UnsafeArrayData.fromPrimitiveArray(chosen);
        added[2] = UnsafeArrayData.fromPrimitiveArray(shares);
      }
      taken++;
    }
    return new Tuple2<>(row, new GenericInternalRow(added));
  }

  /** Its device memory goes with the context. */
  @Override
  public void close() throws IOException {
    try (hostVectors;
        hostIds;
        hostWeights) {
      stream.close();
    }
  }
}
