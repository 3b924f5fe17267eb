package io.faro.moe.exchange;

import io.faro.moe.backend.Job;
import io.faro.moe.backend.Shape;
import io.faro.transport.Threads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The transport path to all staged peers at once: one wire row for each token and peer, and one
 * partial sum back.
 */
final class StagedPeers implements AutoCloseable {
  private final Group group;
  private final List<Lanes> lanes;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("faro-moe-lane"));
  private long sentBytes;

  StagedPeers(Group group) {
    this.group = group;
    lanes = List.copyOf(group.lanes.values());
  }

  /** The wire rows must be complete. Their expansion is only started. */
  void dispatch(Slot slot, int[][] counts, long stream) throws IOException {
    Shape shape = group.shape;
    slot.expect(group, counts, shape.capacity());
    List<Callable<@Nullable Void>> work = new ArrayList<>();
    for (int i = 0; i < lanes.size(); i++) {
      Job inbound = slot.inbound.get(i);
      long outBytes = (long) slot.outboundRows[i] * shape.wireBytes();
      sentBytes += outBytes;
      work.addAll(
          lanes
              .get(i)
              .plan(
                  group.ourTokens(i),
                  outBytes,
                  inbound.tokens,
                  (long) inbound.count * shape.wireBytes(),
                  Meetings.Phase.ROWS.label));
    }
    runAll(work);
    slot.inbound.forEach(job -> group.backend.run(Job.Kernel.EXPAND, job, stream));
  }

  void startPartialSums(Slot slot, long stream) {
    slot.inbound.forEach(job -> group.backend.run(Job.Kernel.REDUCE, job, stream));
  }

  /** The partial sums must be complete. */
  void combine(Slot slot) throws IOException {
    List<Callable<@Nullable Void>> work = new ArrayList<>();
    for (int i = 0; i < lanes.size(); i++) {
      Job inbound = slot.inbound.get(i);
      long outBytes = (long) inbound.count * group.shape.partialBytes();
      sentBytes += outBytes;
      work.addAll(
          lanes
              .get(i)
              .plan(
                  inbound.output,
                  outBytes,
                  group.ourTokens(i),
                  (long) slot.outboundRows[i] * group.shape.partialBytes(),
                  "combine (partial sums)"));
    }
    runAll(work);
  }

  /**
   * Returns only when no lane runs any more. The first failure disconnects, which ends the others'
   * waits.
   */
  private void runAll(List<Callable<@Nullable Void>> work) throws IOException {
    AtomicReference<@Nullable Exception> first = new AtomicReference<>();
    work.stream()
        .map(
            lane ->
                CompletableFuture.runAsync(
                    () -> {
                      try {
                        lane.call();
                      } catch (Exception e) {
                        first.compareAndSet(null, e);
                        group.mesh.disconnect();
                      }
                    },
                    threads))
        .toList()
        .forEach(CompletableFuture::join);
    Exception failure = first.get();
    if (failure instanceof RuntimeException unchecked) {
      throw unchecked;
    } else if (failure != null) {
      throw new IOException(failure.getMessage(), failure);
    }
  }

  long sentBytes() {
    return sentBytes;
  }

  @Override
  public void close() {
    threads.shutdown();
  }
}
