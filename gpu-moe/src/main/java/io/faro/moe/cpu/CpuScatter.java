package io.faro.moe.cpu;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;

/**
 * {@link KernelJob.Kernel#SCATTER} and {@link KernelJob.Kernel#EXPAND}, a token at a time. Tokens
 * may run in parallel.
 */
final class CpuScatter {
  private static final float LEAST_MAGNITUDE = 1e-30f;

  private final KernelJob job;
  private final Shape shape;
  private final ByteBuffer peers;
  private final ByteBuffer bases;

  CpuScatter(KernelJob job) {
    this.job = job;
    shape = job.shape;
    peers = HostMemory.view(job.peers, shape.ranks() * KernelJob.PEER_BYTES);
    bases = HostMemory.view(job.bases, 4 * shape.experts());
  }

  static long stagingOf(ByteBuffer peers, int rank) {
    return peers.getLong(rank * KernelJob.PEER_BYTES + 24);
  }

  private ByteBuffer entriesOf(long array, int token, int entryBytes) {
    return HostMemory.view(
        array + (long) token * shape.topK() * entryBytes, shape.topK() * entryBytes);
  }

  void token(int token) {
    ByteBuffer source =
        HostMemory.view(job.tokens + (long) token * shape.outputBytes(), shape.outputBytes());
    ByteBuffer payload = shape.fp8() ? quantise(source) : source;
    ByteBuffer ids = entriesOf(job.ids, token, 4);
    ByteBuffer weights = entriesOf(job.weights, token, 4);
    ByteBuffer places = entriesOf(job.places, token, 8);
    ByteBuffer routes = entriesOf(job.routes, token, KernelJob.ROUTE_BYTES);
    Map<Integer, ByteBuffer> wireRows = new HashMap<>();
    for (int k = 0; k < shape.topK(); k++) {
      int expert = ids.getInt(4 * k);
      float weight = weights.getFloat(4 * k);
      if (expert < 0 || expert >= shape.experts()) {
        routes
            .putLong(0)
            .putFloat(weight)
            .putInt(expert == -1 ? KernelJob.SKIPPED : KernelJob.INVALID);
        continue;
      }
      int rank = shape.ownerOf(expert);
      int row = bases.getInt(4 * expert) + places.getInt(8 * k);
      long staging = stagingOf(peers, rank);
      if (staging == 0) {
        routes.putLong(writeRow(rank, row, payload)).putFloat(weight).putInt(KernelJob.ROW);
        continue;
      }
      ByteBuffer wireRow = wireRows.get(rank);
      if (wireRow == null) {
        long place = places.getInt(8 * k + 4);
        wireRow =
            HostMemory.view(staging + place * shape.wireBytes(), shape.wireBytes())
                .put(0, payload, 0, payload.capacity());
        for (int other = 0; other < shape.topK(); other++) {
          wireRow.putLong(shape.wireEntriesAt() + 8 * other, -1);
        }
        wireRows.put(rank, wireRow);
        routes
            .putLong(staging + place * shape.partialBytes())
            .putFloat(weight)
            .putInt(KernelJob.PARTIAL);
      } else {
        routes.putLong(0).putFloat(weight).putInt(KernelJob.COVERED);
      }
      wireRow
          .putInt(shape.wireEntriesAt() + 8 * k, row)
          .putFloat(shape.wireEntriesAt() + 8 * k + 4, weight);
    }
  }

  void wireRow(int token) {
    ByteBuffer wireRow =
        HostMemory.view(job.tokens + (long) token * shape.wireBytes(), shape.wireBytes());
    ByteBuffer routes = entriesOf(job.routes, token, KernelJob.ROUTE_BYTES);
    for (int at = shape.wireEntriesAt(); routes.hasRemaining(); at += 8) {
      int row = wireRow.getInt(at);
      boolean valid = row >= 0 && row < shape.maxRows();
      routes
          .putLong(valid ? writeRow(job.rank, row, wireRow) : 0)
          .putFloat(wireRow.getFloat(at + 4))
          .putInt(valid ? KernelJob.ROW : row == -1 ? KernelJob.SKIPPED : KernelJob.INVALID);
    }
  }

  /** {@code payload} starts as a wire row does. Returns where the expert's output will be. */
  private long writeRow(int rank, long row, ByteBuffer payload) {
    int peer = rank * KernelJob.PEER_BYTES;
    HostMemory.view(peers.getLong(peer) + row * shape.rowBytes(), shape.rowBytes())
        .put(0, payload, 0, shape.rowBytes());
    if (shape.fp8()) {
      int bytes = 4 * shape.scaleGroups();
      HostMemory.view(peers.getLong(peer + 8) + row * bytes, bytes)
          .put(0, payload, shape.wireScalesAt(), bytes);
    }
    return peers.getLong(peer + 16) + row * shape.outputBytes();
  }

  private ByteBuffer quantise(ByteBuffer source) {
    ByteBuffer payload = ByteBuffer.allocate(shape.wireEntriesAt()).order(ByteOrder.nativeOrder());
    Encoding type = shape.type();
    for (int group = 0; group < shape.scaleGroups(); group++) {
      int from = group * Shape.SCALE_GROUP;
      int to = Math.min(shape.hidden(), from + Shape.SCALE_GROUP);
      float most = LEAST_MAGNITUDE;
      for (int i = from; i < to; i++) {
        float magnitude = Math.abs(type.get(source, i * type.bytes));
        most = magnitude > most ? magnitude : most;
      }
      for (int i = from; i < to; i++) {
        Encoding.FP8.put(payload, i, type.get(source, i * type.bytes) * (Encoding.FP8_MAX / most));
      }
      payload.putFloat(shape.wireScalesAt() + 4 * group, most / Encoding.FP8_MAX);
    }
    return payload;
  }
}
