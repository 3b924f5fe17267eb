package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.Lease;
import io.faro.shuffle.peers.Peer;
import io.faro.shuffle.peers.RefusedException;
import io.faro.shuffle.wire.IndexEntry;
import io.faro.shuffle.wire.Message;
import io.faro.transport.DeadlineException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A task's progress with one remote owner. Its ranges are fetched in an order of their own, those
 * that can be READ first; a position is a place in that order.
 */
final class OwnerFetch {
  final OwnerBlocks blocks;
  final Peer peer;

  /** Positions below these have been requested, and have reached the task. */
  int indexRequested;

  int indexed;
  int dataRequested;
  int taken;

  /** Of a range that is larger than a buffer. */
  long requestedBytes;

  long bytesInFlight;
  int blocksInFlight;

  private final FetchTask task;
  private final int pieceBytes;
  private final int maxRangesInPiece;
  private @Nullable CompletableFuture<Lease.View> opening;
  private int[] order = new int[0];
  private int[] firstEntries = order;
  private long[] offsets = new long[0];
  private int[] checksums = order;
  private @Nullable IOException failure;
  private boolean retained;

  OwnerFetch(FetchTask task, OwnerBlocks blocks, Peer peer) {
    this.task = task;
    this.blocks = blocks;
    this.peer = peer;
    pieceBytes = Math.min(task.sources.buffers().bufferBytes(), peer.bufferBytes());
    maxRangesInPiece = task.sources.settings().spark().maxBlocksInFlightPerPeer();
  }

  /** Starts to connect and to look descriptors up, anew if that has been done before. */
  CompletableFuture<Lease.View> open() {
    if (!retained) {
      retained = true;
      peer.retain();
    }
    opening = peer.open(blocks.shuffleId, blocks.mapIds, blocks.ranges, task.counters);
    return opening;
  }

  Lease.View awaitOpen() throws IOException {
    return task.untilConnectionFits(() -> task.await(open()));
  }

  /** Asks the owner whose fault it is that the range at this position had a wrong checksum. */
  Diagnosis diagnose(int position) {
    int range = range(position);
    Message.Verify request =
        new Message.Verify(
            blocks.shuffleId,
            blocks.mapIds[range],
            blocks.startPartitions[range],
            blocks.endPartitions[range]);
    try {
      task.untilConnectionFits(
          () -> task.await(task.await(open()).link().verify(request, task.counters)));
      return Diagnosis.NETWORK;
    } catch (IOException e) {
      return Diagnosis.of(e);
    }
  }

  /** A look-up that is running, has failed, or has given descriptors that may be used now. */
  CompletableFuture<Lease.View> lease() {
    boolean succeeded = opening != null && opening.isDone() && !opening.isCompletedExceptionally();
    return opening == null || (succeeded && !opening.join().isCurrent(task.counters))
        ? open()
        : opening;
  }

  /** The next index entries to request. */
  Piece planIndex(Lease.View view) {
    if (order.length == 0) {
      chooseOrder(view);
    }
    return plan(true, indexRequested, blocks.ranges, view);
  }

  /** The next data to request. */
  Piece planData(Lease.View view) {
    if (length(dataRequested) <= pieceBytes) {
      return plan(false, dataRequested, indexed, view);
    }
    Piece part = part(dataRequested, requestedBytes);
    part.view = isReadable(view, dataRequested) ? view : null;
    return part;
  }

  /** As much of one range as a buffer takes, by WRITE. */
  Piece part(int position, long skipBytes) {
    return new Piece(
        this,
        false,
        position,
        position + 1,
        skipBytes,
        (int) Math.min(pieceBytes, length(position) - skipBytes));
  }

  private Piece plan(boolean index, int from, int limit, Lease.View view) {
    boolean readable = isReadable(view, from);
    int most =
        Math.min(
            index ? Integer.MAX_VALUE : maxRangesInPiece,
            readable ? Integer.MAX_VALUE : Message.Pack.MAX_SPANS);
    long bytes = 0;
    int to = from;
    while (to < limit && to - from < most && isReadable(view, to) == readable) {
      long more = index ? (long) entries(to) * IndexEntry.BYTES : length(to);
      if (bytes + more > pieceBytes) {
        break;
      }
      bytes += more;
      to++;
    }
    Piece piece = new Piece(this, index, from, to, 0, (int) bytes);
    piece.view = readable ? view : null;
    return piece;
  }

  private boolean isReadable(Lease.View view, int position) {
    return view.registered()[order[position]] != null;
  }

  private void chooseOrder(Lease.View view) {
    order = new int[blocks.ranges];
    int position = 0;
    for (boolean readable : new boolean[] {true, false}) {
      for (int range = 0; range < blocks.ranges; range++) {
        if ((view.registered()[range] != null) == readable) {
          order[position++] = range;
        }
      }
    }
    firstEntries = new int[blocks.ranges + 1];
    for (position = 0; position < blocks.ranges; position++) {
      firstEntries[position + 1] = firstEntries[position] + entries(position);
    }
    offsets = new long[firstEntries[blocks.ranges]];
    checksums = new int[offsets.length];
  }

  void markRequested(Piece piece) {
    if (piece.index) {
      indexRequested = piece.to;
      return;
    }
    bytesInFlight += piece.lengthBytes;
    blocksInFlight += piece.to - piece.from;
    requestedBytes += piece.lengthBytes;
    if (requestedBytes >= length(piece.from)) {
      requestedBytes = 0;
      dataRequested = piece.to;
    }
  }

  /** Checks and keeps the index entries that a piece has brought. */
  void absorbIndex(Piece piece, ByteBuffer entries) throws IOException {
    long generation = piece.view == null ? IndexEntry.PACKED : piece.view.generation();
    int at = 0;
    for (int position = piece.from; position < piece.to; position++) {
      int range = order[position];
      long identity = IndexEntry.identity(blocks.shuffleId, blocks.mapIds[range], generation);
      for (int i = 0, entry = firstEntries[position];
          i < entries(position);
          i++, entry++, at += IndexEntry.BYTES) {
        offsets[entry] = IndexEntry.offset(entries, at);
        checksums[entry] = IndexEntry.checksum(entries, at);
        if (!IndexEntry.isSealed(entries, at, identity, blocks.startPartitions[range] + i)
            || offsets[entry] < (i == 0 ? 0 : offsets[entry - 1])) {
          throw new IOException(
              "An index entry of map " + blocks.mapIds[range] + " is stale or damaged");
        }
      }
      if (length(position) == 0) {
        throw new DamagedOutputException(
            "Map " + blocks.mapIds[range] + " has no bytes for a block that is not empty");
      }
    }
    indexed = piece.to;
  }

  int range(int position) {
    return order.length == 0 ? position : order[position];
  }

  int entries(int position) {
    return blocks.partitions(order[position]) + 1;
  }

  long offset(int position) {
    return offsets[firstEntries[position]];
  }

  long length(int position) {
    return offsets[firstEntries[position + 1] - 1] - offset(position);
  }

  long partitionLength(int position, int partition) {
    return offsets[firstEntries[position] + partition + 1]
        - offsets[firstEntries[position] + partition];
  }

  int checksum(int position, int partition) {
    return checksums[firstEntries[position] + partition];
  }

  /** Why this owner was given up, or null. */
  @Nullable IOException failure() {
    return failure;
  }

  boolean hasMoreToRequest() {
    return failure == null && dataRequested < blocks.ranges;
  }

  /** Gives up after a second failure, and leaves what has not reached the task to the fallback. */
  void abandon(IOException cause) {
    if (failure != null) {
      return;
    }
    failure = cause;
    if (cause instanceof DamagedOutputException
        || (cause instanceof RefusedException refused && refused.badOutput())) {
      leaveRest(Counter.BAD_OUTPUT, cause);
    } else {
      peer.coolOff(cause);
      leaveRest(
          cause instanceof DeadlineException ? Counter.TIMED_OUT : Counter.TRANSFER_FAILED, cause);
    }
  }

  private void leaveRest(Counter reason, IOException cause) {
    release();
    while (taken < blocks.ranges) {
      task.fallBack(blocks, range(taken++), reason, cause);
    }
  }

  void release() {
    if (retained) {
      retained = false;
      peer.release();
    }
  }
}
