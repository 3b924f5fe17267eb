package io.faro.shuffle.fetch;

import io.faro.shuffle.peers.Lease;
import io.faro.transport.BufferPool;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What one buffer carries from one owner: index entries or data, of the ranges at positions {@code
 * from} to {@code to}. Of a range that is larger than a buffer it carries the part after {@code
 * skipBytes}.
 */
final class Piece {
  final OwnerFetch owner;
  final boolean index;
  final int from;
  final int to;
  final long skipBytes;
  final int lengthBytes;

  /** The descriptors to READ with, or null to ask for a WRITE. */
  Lease.@Nullable View view;

  BufferPool.@Nullable Buffer buffer;
  CompletableFuture<?> done = CompletableFuture.completedFuture(null);
  long startedNanos;

  Piece(OwnerFetch owner, boolean index, int from, int to, long skipBytes, int lengthBytes) {
    this.owner = owner;
    this.index = index;
    this.from = from;
    this.to = to;
    this.skipBytes = skipBytes;
    this.lengthBytes = lengthBytes;
  }

  /** Where a range's span starts: an index entry's number, or an offset in the data file. */
  long start(int position) {
    return index
        ? owner.blocks.startPartitions[owner.range(position)]
        : owner.offset(position) + skipBytes;
  }

  /** A range's span, in index entries or in bytes. */
  int length(int position) {
    return index
        ? owner.entries(position)
        : (int) Math.min(owner.length(position) - skipBytes, lengthBytes);
  }
}
