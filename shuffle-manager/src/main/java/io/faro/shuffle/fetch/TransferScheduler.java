package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.Lease;
import io.faro.spark.conf.SparkSettings;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a task requests what. With a few owners at a time it looks descriptors up, then
 * fetches index entries, then data, and keeps all three ahead of the task within Spark's limits.
 *
 * <p>It runs on the task's thread. Data comes out in the order of its requests, and the parts of
 * one large range are next to each other.
 */
final class TransferScheduler implements AutoCloseable {
  private static final int MAX_INDEX_TRANSFERS = 8;
  private static final long MAX_BYTES_PER_OWNER = 2 << 20;

  private final FetchContext context;
  private final TransferRunner runner;
  private final SparkSettings limits;
  private final List<OwnerProgress> owners;
  private final List<OwnerProgress> active = new ArrayList<>();
  private final ArrayDeque<RunningTransfer> indexQueue = new ArrayDeque<>();
  private final ArrayDeque<RunningTransfer> dataQueue = new ArrayDeque<>();
  private int admitted;
  private long bytesInFlight;
  private @Nullable OwnerProgress lastWithData;

  /** A transport's thread sets it when something has completed that lets more be requested. */
  private volatile boolean hasNews = true;

  TransferScheduler(FetchContext context, TransferRunner runner, List<OwnerProgress> owners) {
    this.context = context;
    this.runner = runner;
    this.owners = owners;
    limits = context.spark();
  }

  /** Cheap enough to call for every mapped block. */
  void prefetchIfThereIsNews() {
    if (hasNews) {
      prefetch();
    }
  }

  /** Requests whatever can be requested without waiting. */
  void prefetch() {
    hasNews = false;
    admitOwners();
    active.forEach(this::prefetchIndex);
    while (!indexQueue.isEmpty() && indexQueue.element().done.isDone()) {
      collectIndex();
    }
    prefetchData();
  }

  private void prefetchIndex(OwnerProgress owner) {
    while (owner.hasIndexToRequest() && indexQueue.size() < MAX_INDEX_TRANSFERS) {
      Lease.View view = descriptorsIfReady(owner);
      if (view == null || !hasRoomForRequest() || !tryStart(owner, owner.planIndex(view), view)) {
        return;
      }
    }
  }

  private void prefetchData() {
    for (OwnerProgress owner = nextWithData(MAX_BYTES_PER_OWNER);
        owner != null && hasRoomForRequest();
        owner = nextWithData(MAX_BYTES_PER_OWNER)) {
      Lease.View view = descriptorsIfReady(owner);
      if (view == null) {
        return;
      }
      Transfer data = owner.planData(view);
      if (bytesInFlight + data.lengthBytes() > limits.maxBytesInFlight()
          || data.to() - data.from() > limits.maxBlocksInFlightPerPeer() - owner.rangesInFlight()
          || !tryStart(owner, data, view)) {
        return;
      }
    }
  }

  /** The next transfer of data, or null after the last. The caller collects it at once. */
  @Nullable RunningTransfer next() {
    while (true) {
      if (!dataQueue.isEmpty()) {
        RunningTransfer data = takeData();
        if (data.owner.failure().isEmpty()) {
          return data;
        }
        data.releaseBuffer();
        continue;
      }
      admitOwners();
      OwnerProgress withData = nextWithData(Long.MAX_VALUE);
      if (withData != null) {
        startNow(withData, withData::planData);
      } else if (!indexQueue.isEmpty()) {
        collectIndex();
      } else if (!active.isEmpty()) {
        startNow(active.get(0), active.get(0)::planIndex);
      } else {
        return null;
      }
    }
  }

  /**
   * The next part of the large range that is being taken. It throws if the owner has been given up.
   */
  RunningTransfer nextPartOf(OwnerProgress owner) throws IOException {
    if (owner.failure().isEmpty() && dataQueue.isEmpty()) {
      startNow(owner, owner::planData);
    }
    if (owner.failure().isPresent()) {
      throw owner.failure().get();
    }
    return takeData();
  }

  private RunningTransfer takeData() {
    RunningTransfer data = dataQueue.remove();
    bytesInFlight -= data.transfer.lengthBytes();
    data.owner.noteTaken(data.transfer);
    return data;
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
        watch(owner.lookUp());
      }
    }
  }

  /**
   * An owner with data to request and less than this in flight. A large range is finished first.
   */
  private @Nullable OwnerProgress nextWithData(long maxBytesInFlight) {
    boolean mustContinue = lastWithData != null && lastWithData.isInsideARange();
    for (OwnerProgress owner : active) {
      if ((!mustContinue || owner == lastWithData)
          && owner.hasKnownDataToRequest()
          && owner.bytesInFlight() < maxBytesInFlight) {
        return owner;
      }
    }
    return null;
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

  /** The task has nothing else to do, so this waits for descriptors and for a buffer. */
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
    running.owner.noteRequested(running.transfer);
    if (running.transfer instanceof Transfer.Index) {
      indexQueue.add(running);
      watch(running.done);
    } else {
      dataQueue.add(running);
      bytesInFlight += running.transfer.lengthBytes();
      lastWithData = running.owner;
    }
  }

  private void watch(CompletableFuture<?> future) {
    var unused = future.whenComplete((ignored, failure) -> hasNews = true);
  }

  private void collectIndex() {
    RunningTransfer running = indexQueue.remove();
    if (running.owner.failure().isPresent()) {
      running.releaseBuffer();
      return;
    }
    try {
      runner.collect(
          running, (route, entries) -> running.owner.index().add(running.transfer, route, entries));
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
