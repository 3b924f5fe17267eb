package io.faro.shuffle.fetch;

import io.faro.shuffle.conf.SparkSettings;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.Lease;
import io.faro.transport.ConnectionLimitException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a task requests next. With a few owners at a time it looks descriptors up, then
 * fetches index entries, then data, and keeps all three ahead of the task within Spark's limits.
 *
 * <p>Only the task's thread runs it. Data pieces come out in the order of their requests, and the
 * pieces of one large range are next to each other.
 */
final class FetchPipeline implements AutoCloseable {
  private static final int MAX_INDEX_PIECES = 8;
  private static final long MAX_BYTES_PER_OWNER = 2 << 20;

  private final FetchTask task;
  private final PieceMover mover;
  private final SparkSettings limits;
  private final List<OwnerFetch> owners;
  private final List<OwnerFetch> active = new ArrayList<>();
  private final ArrayDeque<Piece> indexPieces = new ArrayDeque<>();
  private final ArrayDeque<Piece> dataPieces = new ArrayDeque<>();
  private int admitted;
  private long bytesInFlight;

  /** The owner that is in the middle of a large range. */
  private @Nullable OwnerFetch splitting;

  /** Something has completed since {@link #runAhead} last looked. */
  private volatile boolean stirred = true;

  FetchPipeline(FetchTask task, PieceMover mover, List<OwnerFetch> owners) {
    this.task = task;
    this.mover = mover;
    this.owners = owners;
    limits = task.sources.settings().spark();
  }

  /** Cheap enough to call for every mapped block. */
  void runAheadIfStirred() {
    if (stirred) {
      runAhead();
    }
  }

  /** Requests whatever can be requested without waiting. */
  void runAhead() {
    stirred = false;
    admitOwners();
    for (OwnerFetch owner : active) {
      while (owner.failure() == null
          && owner.indexRequested < owner.blocks.ranges
          && indexPieces.size() < MAX_INDEX_PIECES) {
        Lease.View view = viewIfReady(owner);
        if (view == null || !hasRoomForRequest() || !tryStart(owner.planIndex(view), view)) {
          break;
        }
      }
    }
    while (!indexPieces.isEmpty() && indexPieces.element().done.isDone()) {
      absorbIndex();
    }
    for (OwnerFetch owner = nextWithData(true);
        owner != null && hasRoomForRequest();
        owner = nextWithData(true)) {
      Lease.View view = viewIfReady(owner);
      if (view == null) {
        break;
      }
      Piece piece = owner.planData(view);
      if (bytesInFlight + piece.lengthBytes > limits.maxBytesInFlight()
          || piece.to - piece.from > limits.maxBlocksInFlightPerPeer() - owner.blocksInFlight
          || !tryStart(piece, view)) {
        break;
      }
    }
  }

  /** The next data piece, started, or null when there is none. The caller collects it at once. */
  @Nullable Piece next() {
    while (true) {
      if (!dataPieces.isEmpty()) {
        Piece piece = dequeueData();
        if (piece.owner.failure() == null) {
          return piece;
        }
        PieceMover.drop(piece);
        continue;
      }
      admitOwners();
      OwnerFetch withData = nextWithData(false);
      if (withData != null) {
        startNow(withData, false);
      } else if (!indexPieces.isEmpty()) {
        absorbIndex();
      } else if (!active.isEmpty()) {
        startNow(active.get(0), true);
      } else {
        return null;
      }
    }
  }

  /** The next piece of the large range that is being taken, or null if its owner has failed. */
  @Nullable Piece nextOf(OwnerFetch owner) {
    if (owner.failure() == null && dataPieces.isEmpty()) {
      startNow(owner, false);
    }
    return owner.failure() == null ? dequeueData() : null;
  }

  private Piece dequeueData() {
    Piece piece = dataPieces.remove();
    bytesInFlight -= piece.lengthBytes;
    piece.owner.bytesInFlight -= piece.lengthBytes;
    piece.owner.blocksInFlight -= piece.to - piece.from;
    return piece;
  }

  private void admitOwners() {
    active.removeIf(owner -> !owner.hasMoreToRequest());
    while (admitted < owners.size() && active.size() < task.sources.peers().lookAhead()) {
      OwnerFetch owner = owners.get(admitted++);
      Counter obstacle = owner.peer.obstacle();
      if (obstacle != null) {
        task.fallBack(owner.blocks, obstacle);
      } else {
        active.add(owner);
        stirOn(owner.open());
      }
    }
  }

  private @Nullable OwnerFetch nextWithData(boolean withinShare) {
    boolean mustContinue = splitting != null && splitting.failure() == null;
    for (OwnerFetch owner : active) {
      if ((!mustContinue || owner == splitting)
          && owner.failure() == null
          && owner.dataRequested < owner.indexed
          && (!withinShare || owner.bytesInFlight < MAX_BYTES_PER_OWNER)) {
        return owner;
      }
    }
    return null;
  }

  private boolean hasRoomForRequest() {
    return indexPieces.size() + dataPieces.size() < limits.maxRequestsInFlight();
  }

  private static Lease.@Nullable View viewIfReady(OwnerFetch owner) {
    CompletableFuture<Lease.View> lease = owner.lease();
    return lease.isDone() && !lease.isCompletedExceptionally() ? lease.join() : null;
  }

  private boolean tryStart(Piece piece, Lease.View view) {
    boolean started = mover.tryStart(piece, view.link());
    if (started) {
      enqueue(piece);
    }
    return started;
  }

  /** The task has nothing else to do, so this waits for descriptors and for a buffer. */
  private void startNow(OwnerFetch owner, boolean index) {
    Lease.View view;
    try {
      view = awaitView(owner);
    } catch (IOException e) {
      owner.abandon(e);
      return;
    }
    Piece piece = index ? owner.planIndex(view) : owner.planData(view);
    mover.start(piece, view.link());
    enqueue(piece);
  }

  private Lease.View awaitView(OwnerFetch owner) throws IOException {
    try {
      try {
        return task.await(owner.lease());
      } catch (ConnectionLimitException e) {
        return owner.awaitOpen();
      }
    } catch (IOException first) {
      task.counters.add(Counter.RETRIES, 1);
      return owner.awaitOpen();
    }
  }

  private void enqueue(Piece piece) {
    piece.owner.markRequested(piece);
    if (piece.index) {
      indexPieces.add(piece);
      stirOn(piece.done);
    } else {
      dataPieces.add(piece);
      bytesInFlight += piece.lengthBytes;
      splitting = piece.owner.requestedBytes > 0 ? piece.owner : null;
    }
  }

  private void stirOn(CompletableFuture<?> future) {
    var unused = future.whenComplete((ignored, failure) -> stirred = true);
  }

  private void absorbIndex() {
    Piece piece = indexPieces.remove();
    if (piece.owner.failure() != null) {
      PieceMover.drop(piece);
      return;
    }
    try {
      mover.collect(piece, piece.owner::absorbIndex);
    } catch (IOException e) {
      piece.owner.abandon(e);
    }
  }

  @Override
  public void close() {
    indexPieces.forEach(PieceMover::drop);
    dataPieces.forEach(PieceMover::drop);
    owners.forEach(OwnerFetch::release);
  }
}
