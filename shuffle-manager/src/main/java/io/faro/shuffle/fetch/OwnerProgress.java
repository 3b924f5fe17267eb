package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.peers.Lease;
import io.faro.shuffle.peers.Peer;
import io.faro.shuffle.peers.TransferWindow;
import io.faro.shuffle.protocol.Message;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A task's progress with one remote owner: its descriptors, and what has been requested. It runs on
 * the task's thread.
 */
final class OwnerProgress {
  private final FetchContext context;
  private final OwnerBlocks blocks;
  private final Peer peer;
  private final TransferPlanner planner;
  private final boolean canRead;
  private @Nullable CompletableFuture<Lease.View> lookUp;
  private @Nullable RangeIndex index;
  private @Nullable IOException failure;
  private boolean retained;
  private Runnable onLookedUp = () -> {};

  /** The positions below these have been requested. */
  private int indexRequested;

  private int dataRequested;

  /** What has been requested of a range that is larger than a buffer. */
  private long partBytesRequested;

  private long bytesInFlight;
  private int rangesInFlight;
  private boolean lastWasWritten;

  OwnerProgress(FetchContext context, OwnerBlocks blocks, Peer peer) {
    this.context = context;
    this.blocks = blocks;
    this.peer = peer;
    int transferBytes = peer.transferBytes(context.resources.buffers().bufferBytes());
    planner =
        TransferPlanner.of(
            transferBytes, context.spark().maxBlocksInFlightPerPeer(), peer.maySeal());
    canRead = TransferPlanner.canRead(transferBytes, peer.maySeal());
  }

  OwnerBlocks blocks() {
    return blocks;
  }

  Peer peer() {
    return peer;
  }

  TransferPlanner planner() {
    return planner;
  }

  /** There is one from the first call of {@link #planIndex} on. */
  RangeIndex index() {
    return requireNonNull(index);
  }

  IntStream rangesInOrder() {
    return IntStream.range(0, blocks.ranges)
        .map(position -> index == null ? position : index.range(position));
  }

  /** Starts the first look-up. The listener hears of the end of each, on any thread. */
  void start(Runnable listener) {
    onLookedUp = listener;
    var unused = lookUp();
  }

  /** Starts to connect and to look descriptors up, anew if that has been done before. */
  CompletableFuture<Lease.View> lookUp() {
    if (!retained) {
      retained = true;
      peer.retain();
    }
    context.resources.peers().refreshAfterFailure(peer);
    lookUp = peer.open(blocks.shuffleId, blocks.mapIds, blocks.ranges, context.counters);
    Runnable listener = onLookedUp;
    var unused = lookUp.whenComplete((view, cause) -> listener.run());
    return lookUp;
  }

  /** A look-up that is running, has failed, or has given descriptors that may be used now. */
  CompletableFuture<Lease.View> descriptors() {
    boolean succeeded = lookUp != null && lookUp.isDone() && !lookUp.isCompletedExceptionally();
    return lookUp == null || (succeeded && !lookUp.join().isCurrent(context.counters))
        ? lookUp()
        : lookUp;
  }

  boolean hasIndexToRequest() {
    return failure == null && indexRequested < blocks.ranges;
  }

  /** Whether there is data to request whose index entries have arrived. */
  boolean hasKnownDataToRequest() {
    return failure == null && index != null && dataRequested < index.known();
  }

  boolean hasDataToRequest() {
    return failure == null && dataRequested < blocks.ranges;
  }

  /** Whether only some parts of a large range have been requested. */
  boolean isInsideARange() {
    return failure == null && partBytesRequested > 0;
  }

  Transfer planIndex(Lease.View view) {
    if (index == null) {
      index =
          new RangeIndex(
              blocks,
              TransferPlanner.order(blocks.ranges, range -> view.registered()[range] != null));
    }
    return planner.nextIndex(
        indexRequested, blocks.ranges, index::indexBytes, position -> isReadable(view, position));
  }

  Transfer planData(Lease.View view) {
    return planner.nextData(
        dataRequested,
        partBytesRequested,
        index().known(),
        index()::dataBytes,
        position -> isReadable(view, position));
  }

  Route routeFor(Transfer transfer, Lease.View view) {
    return isReadable(view, transfer.from())
        ? new Route.Read(view)
        : new Route.Write(view.connection());
  }

  private boolean isReadable(Lease.View view, int position) {
    return canRead && view.registered()[index().range(position)] != null;
  }

  void noteRequested(Transfer transfer, Route route) {
    if (transfer instanceof Transfer.Index) {
      indexRequested = transfer.to();
      return;
    }
    lastWasWritten = route instanceof Route.Write;
    bytesInFlight += transfer.lengthBytes();
    rangesInFlight += transfer.to() - transfer.from();
    partBytesRequested += transfer.lengthBytes();
    if (partBytesRequested >= index().dataBytes(transfer.from())) {
      partBytesRequested = 0;
      dataRequested = transfer.to();
    }
  }

  /** The task has taken this data out of the queue. */
  void noteTaken(Transfer data) {
    bytesInFlight -= data.lengthBytes();
    rangesInFlight -= data.to() - data.from();
  }

  /**
   * A request for WRITEs costs the owner the same for one buffer as for many, so it waits for room
   * for many.
   */
  boolean isWorthARequest(long windowBytes) {
    return !lastWasWritten
        || windowBytes - bytesInFlight
            >= Math.min(
                windowBytes / 2, (long) TransferWindow.RING_BUFFERS * planner.bufferBytes());
  }

  long bytesInFlight() {
    return bytesInFlight;
  }

  int rangesInFlight() {
    return rangesInFlight;
  }

  /** Asks the owner whose fault it is that a range had a wrong checksum. */
  CorruptionCause diagnose(int range) {
    Message.Verify request =
        new Message.Verify(
            blocks.shuffleId,
            blocks.mapIds[range],
            blocks.startPartitions[range],
            blocks.endPartitions[range]);
    TaskWaits waits = context.waits;
    try {
      waits.untilConnectionFits(
          () -> waits.await(waits.await(lookUp()).connection().verify(request, context.counters)));
      return CorruptionCause.NETWORK;
    } catch (IOException e) {
      return CorruptionCause.of(e);
    }
  }

  /** Requests nothing more. Returns false if it has been stopped before. */
  boolean stop(IOException cause) {
    if (failure != null) {
      return false;
    }
    failure = cause;
    release();
    return true;
  }

  /** Why this owner was stopped, if it was. */
  Optional<IOException> failure() {
    return Optional.ofNullable(failure);
  }

  /** Lets the connection be closed when it is idle. */
  void release() {
    if (retained) {
      retained = false;
      peer.release();
    }
  }
}
