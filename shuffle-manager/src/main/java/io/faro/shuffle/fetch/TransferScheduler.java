package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.Lease;
import io.faro.spark.conf.SparkSettings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a task requests what. With a few owners at a time it looks descriptors up, then
 * fetches index entries, then data, and keeps all three ahead of the task within Spark's limits.
 *
 * <p>It runs on the task's thread. Each owner's data comes out in the order of its requests, but a
 * slow owner does not hold up the others'.
 */
final class TransferScheduler implements AutoCloseable {
  private static final int MAX_INDEX_TRANSFERS = 16;

  private final FetchContext context;
  private final TransferRunner runner;
  private final SparkSettings limits;
  private final List<OwnerProgress> owners;
  private final List<OwnerProgress> active = new ArrayList<>();
  private final ArrayDeque<RunningTransfer> indexQueue = new ArrayDeque<>();
  private final ArrayDeque<RunningTransfer> dataQueue = new ArrayDeque<>();
  private int admitted;
  private long bytesInFlight;

  /** Each active owner's part of the buffers for fetching ahead. */
  private int share;

  private @Nullable OwnerProgress lastTaken;

  /** A transport's thread completes it when a look-up or a transfer has ended. */
  private volatile CompletableFuture<Boolean> news = CompletableFuture.completedFuture(true);

  TransferScheduler(FetchContext context, TransferRunner runner, List<OwnerProgress> owners) {
    this.context = context;
    this.runner = runner;
    this.owners = owners;
    limits = context.spark();
  }

  /** Cheap enough to call for every mapped block. */
  void prefetchIfThereIsNews() {
    if (news.isDone()) {
      prefetch();
    }
  }

  /** Requests whatever can be requested without waiting. */
  void prefetch() {
    if (news.isDone()) {
      news = new CompletableFuture<>();
    }
    for (RunningTransfer done = firstDone(indexQueue); done != null; done = firstDone(indexQueue)) {
      collectIndex(done);
    }
    admitOwners();
    try {
      requestAhead();
    } finally {
      runner.flush();
    }
  }

  private void requestAhead() {
    active.forEach(this::prefetchIndex);
    share =
        context.resources.buffers().maxBuffers()
            / 2
            / Math.max(1, active.size() * context.resources.peers().readers());
    // The task can use nothing else until it has the rest of the range that it is taking.
    if (lastTaken == null || !lastTaken.isInsideARange() || prefetchData(lastTaken)) {
      for (OwnerProgress owner : active) {
        if (!prefetchData(owner)) {
          break;
        }
      }
    }
  }

  private void prefetchIndex(OwnerProgress owner) {
    while (owner.hasIndexToRequest() && indexQueue.size() < MAX_INDEX_TRANSFERS) {
      Lease.View view = descriptorsIfReady(owner);
      if (view == null || !hasRoomForRequest() || !tryStart(owner, owner.planIndex(view), view)) {
        return;
      }
    }
  }

  /** Returns false if it has met a limit that holds for all owners. */
  private boolean prefetchData(OwnerProgress owner) {

    long window = owner.peer().window().bytes(owner.planner().bufferBytes(), share);
    if (!owner.isWorthARequest(window)) {
      return true;
    }
    while (owner.hasKnownDataToRequest() && owner.bytesInFlight() < window) {
      Lease.View view = descriptorsIfReady(owner);
      if (view == null) {
        break;
      }
      Transfer data = owner.planData(view);
      if (data.to() - data.from() > limits.maxBlocksInFlightPerPeer() - owner.rangesInFlight()) {
        break;
      } else if (!hasRoomForRequest()
          || bytesInFlight + data.lengthBytes() > limits.maxBytesInFlight()
          || !tryStart(owner, data, view)) {
        return false;
      }
    }
    return true;
  }

  /** The next transfer of data, or null after the last. The caller collects it at once. */
  @Nullable RunningTransfer next() {
    while (true) {
      prefetch();
      RunningTransfer data = firstDone(dataQueue);
      if (data == null && dataQueue.isEmpty()) {
        if (active.isEmpty() && indexQueue.isEmpty()) {
          return null;
        } else if (!startWhatIsNeeded()) {
          context.waits.awaitNews(news);
        }
        data = dataQueue.peek();
      } else if (data == null) {
        context.waits.awaitNews(news);
      }
      if (data != null) {
        take(data);
        if (data.owner.failure().isEmpty()) {
          return data;
        }
        data.releaseBuffer();
      }
    }
  }

  /**
   * Takes a step that could not be taken ahead, for lack of a buffer or after a failure. Returns
   * false if there is none.
   */
  private boolean startWhatIsNeeded() {
    OwnerProgress withData =
        active.stream().filter(OwnerProgress::hasKnownDataToRequest).findFirst().orElse(null);
    if (withData != null) {
      startNow(withData, withData::planData);
      return true;
    }
    for (OwnerProgress owner : active) {
      if (!owner.hasDataToRequest()) {
        return true; // Another owner can take its place.
      } else if (indexQueue.isEmpty() && owner.descriptors().isDone()) {
        startNow(owner, owner::planIndex);
        if (!indexQueue.isEmpty()) {
          collectIndex(indexQueue.element());
        }
        return true;
      }
    }
    return false;
  }

  /** The oldest transfer that needs no more waiting, and that is its owner's next. */
  private @Nullable RunningTransfer firstDone(ArrayDeque<RunningTransfer> queue) {
    Set<OwnerProgress> awaited = new HashSet<>();
    for (RunningTransfer running : queue) {
      if (awaited.add(running.owner)
          && (hasArrived(running, queue) || running.owner.failure().isPresent())) {
        return running;
      }
    }
    return null;
  }

  /**
   * Whoever takes the first part of a large range must wait for the others, and an owner may send
   * them in any order. So while other owners have data, all parts that were requested must be here.
   */
  private boolean hasArrived(RunningTransfer first, ArrayDeque<RunningTransfer> queue) {
    if (!first.done.isDone()) {
      return false;
    }
    boolean partIsMissing = false;
    boolean othersHaveData = false;
    for (RunningTransfer running : queue) {
      if (running.owner != first.owner) {
        othersHaveData = true;
      } else if (running.transfer.from() == first.transfer.from() && !running.done.isDone()) {
        partIsMissing = true;
      }
    }
    return !partIsMissing
        || !(othersHaveData || active.stream().anyMatch(owner -> owner != first.owner));
  }

  /** The next part of the large range that is being taken. Throws if the owner was given up. */
  RunningTransfer nextPartOf(OwnerProgress owner) throws IOException {
    if (owner.failure().isEmpty() && owner.bytesInFlight() == 0) {
      startNow(owner, owner::planData);
    }
    if (owner.failure().isPresent()) {
      throw owner.failure().get();
    }
    RunningTransfer part =
        dataQueue.stream().filter(running -> running.owner == owner).findFirst().orElseThrow();
    take(part);
    return part;
  }

  private void take(RunningTransfer data) {
    dataQueue.remove(data);
    lastTaken = data.owner;
    bytesInFlight -= data.transfer.lengthBytes();
    data.owner.noteTaken(data.transfer);
  }

  private void admitOwners() {
    active.removeIf(owner -> !owner.hasDataToRequest());
    while (admitted < owners.size() && active.size() < context.resources.peers().lookAhead()) {
      OwnerProgress owner = owners.get(admitted++);
      Counter obstacle = owner.peer().obstacle();
      if (obstacle != null) {
        context.outcomes.fallBack(owner.blocks(), obstacle);
      } else {
        active.add(owner);
        owner.peer().firstTransport().ifPresent(context.resources.buffers()::prepare);
        owner.start(this::onNews);
      }
    }
  }

  private boolean hasRoomForRequest() {
    return indexQueue.size() + dataQueue.size() < limits.maxRequestsInFlight();
  }

  private static Lease.@Nullable View descriptorsIfReady(OwnerProgress owner) {
    CompletableFuture<Lease.View> lookUp = owner.descriptors();
    return lookUp.isDone() && !lookUp.isCompletedExceptionally() ? lookUp.join() : null;
  }

  private boolean tryStart(OwnerProgress owner, Transfer transfer, Lease.View view) {
    Optional<RunningTransfer> started =
        runner.tryStart(owner, transfer, owner.routeFor(transfer, view));
    started.ifPresent(this::enqueue);
    return started.isPresent();
  }

  /**
   * The task has nothing else to do, so this waits for descriptors and for a buffer. The caller
   * collects the transfer before it waits for anything else.
   */
  private void startNow(OwnerProgress owner, Function<Lease.View, Transfer> plan) {
    TaskWaits waits = context.waits;
    try {
      Lease.View view =
          context.outcomes.withOneRetry(
              () -> waits.await(owner.descriptors()),
              () -> waits.untilConnectionFits(() -> waits.await(owner.lookUp())));
      Transfer transfer = plan.apply(view);
      enqueue(runner.start(owner, transfer, owner.routeFor(transfer, view)));
    } catch (IOException e) {
      context.outcomes.giveUp(owner, e);
    }
  }

  private void enqueue(RunningTransfer running) {
    running.owner.noteRequested(running.transfer, running.route);
    var unused = running.done.whenComplete((ignored, failure) -> onNews());
    if (running.transfer instanceof Transfer.Index) {
      indexQueue.add(running);
    } else {
      dataQueue.add(running);
      bytesInFlight += running.transfer.lengthBytes();
    }
  }

  private void onNews() {
    news.complete(true);
  }

  private void collectIndex(RunningTransfer running) {
    indexQueue.remove(running);
    if (running.owner.failure().isPresent()) {
      running.releaseBuffer();
      return;
    }
    try {
      byte[] entries = new byte[running.transfer.lengthBytes()];
      runner.collect(
          running,
          entries,
          0,
          route -> running.owner.index().add(running.transfer, route, ByteBuffer.wrap(entries)));
    } catch (IOException e) {
      context.outcomes.giveUp(running.owner, e);
    }
  }

  @Override
  public void close() {
    indexQueue.forEach(RunningTransfer::releaseBuffer);
    dataQueue.forEach(RunningTransfer::releaseBuffer);
    owners.forEach(OwnerProgress::release);
  }
}
