package io.faro.moe.exchange.group;

import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Where everything is in a rank's one allocation. The part that peers reach comes first, so it is
 * at the same offsets on every rank.
 */
public final class MemoryPlan {
  private static final int ALIGNMENT = 512;

  /** The offsets of one batch's buffers. Without FP8, experts overwrite their rows. */
  public record Symmetric(long rows, long scales, long outputs) {}

  /** {@code bases} and {@code offsets} adjoin, so one upload fills both. */
  public record Scratch(
      long routes,
      long places,
      long chunkStarts,
      long counts,
      long bases,
      long offsets,
      long peers,
      long stamps,
      List<Long> inboundRoutes) {}

  /** For a staged peer. Each holds wire rows in dispatch, and their partial sums in combine. */
  public record Staging(long ourTokens, long theirTokens) {}

  public final List<Symmetric> symmetric = new ArrayList<>();
  public final List<Scratch> scratch = new ArrayList<>();
  public final List<Staging> staging = new ArrayList<>();
  public final long scratchStart;
  public final long scratchEnd;
  private long bytes;

  public MemoryPlan(Shape shape, int stagedPeers) {
    for (int slot = 0; slot < shape.slots(); slot++) {
      long rows = take((long) shape.maxRows() * shape.rowBytes());
      symmetric.add(
          new Symmetric(
              rows,
              take(4L * shape.maxRows() * shape.scaleGroups()),
              shape.fp8() ? take((long) shape.maxRows() * shape.outputBytes()) : rows));
    }
    scratchStart = bytes;
    long entries = (long) shape.capacity() * shape.topK();
    for (int slot = 0; slot < shape.slots(); slot++) {
      long bases = take(4L * (shape.experts() + shape.expertsOf(0) + 1));
      scratch.add(
          new Scratch(
              take(entries * KernelJob.ROUTE_BYTES),
              take(8 * entries),
              take(4L * shape.chunks(shape.capacity()) * shape.bins()),
              take(4L * shape.bins()),
              bases,
              bases + 4L * shape.experts(),
              take((long) shape.ranks() * KernelJob.PEER_BYTES),
              take(16),
              LongStream.range(0, stagedPeers)
                  .map(peer -> take(entries * KernelJob.ROUTE_BYTES))
                  .boxed()
                  .toList()));
    }
    scratchEnd = bytes;
    for (int peer = 0; peer < stagedPeers; peer++) {
      staging.add(new Staging(take(shape.stagingBytes()), take(shape.stagingBytes())));
    }
  }

  private long take(long size) {
    long at = bytes;
    bytes += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return at;
  }

  public long bytes() {
    return bytes;
  }
}
