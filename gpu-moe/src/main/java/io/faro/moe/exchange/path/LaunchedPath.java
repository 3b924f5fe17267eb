package io.faro.moe.exchange.path;

import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import io.faro.moe.exchange.channel.BulkChannel;
import io.faro.moe.exchange.collective.Collectives;
import io.faro.moe.exchange.group.Group;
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
 * A round whose kernels are launched on the caller's stream. Staged peers are served all at once,
 * over their bulk channels: one wire row goes out for each token and peer, and one partial sum
 * comes back.
 */
final class LaunchedPath implements RoundPath, AutoCloseable {
  private final Group group;
  private final HostTable table;
  private final GpuHandoverDelay handover;
  private final List<BulkChannel> channels;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("faro-moe-lane"));
  private long sentBytes;

  LaunchedPath(Group group, HostTable table, GpuHandoverDelay handover) {
    this.table = table;
    this.handover = handover;
    this.group = group;
    channels = List.copyOf(group.bulkChannels.values());
  }

  @Override
  public void dispatchAlone(BatchSlot slot, long stream) {
    group.backend.run(KernelJob.Kernel.LAYOUT, slot.job, stream);
    if (slot.markLayout) {
      group.backend.mark(stream);
    }
    group.backend.run(KernelJob.Kernel.SCATTER, slot.job, stream);
  }

  @Override
  public void count(BatchSlot slot, long stream) throws IOException {
    group.backend.run(KernelJob.Kernel.LAYOUT, slot.job, stream);
    handover.awaitDevice(stream, Collectives.Phase.COUNTS);
  }

  @Override
  public void sendRows(BatchSlot slot, int[][] counts, long stream) throws IOException {
    handover.beforeLaunch();
    group.backend.copy(
        slot.job.bases, table.address(), table.placementBytes(slot.job.rank), stream);
    group.backend.run(KernelJob.Kernel.SCATTER, slot.job, stream);
    handover.awaitDevice(stream, Collectives.Phase.ROWS);
    exchangeWireRows(slot, counts, stream);
  }

  /** A bulk channel moves both ways at once, so the rows have arrived during {@link #sendRows}. */
  @Override
  public void receiveRows(BatchSlot slot) {}

  /** The wire rows must be complete. Their expansion is only started. */
  private void exchangeWireRows(BatchSlot slot, int[][] counts, long stream) throws IOException {
    Shape shape = group.shape;
    slot.expect(group, counts, shape.capacity());
    List<Callable<@Nullable Void>> work = new ArrayList<>();
    for (int i = 0; i < channels.size(); i++) {
      KernelJob inbound = slot.inbound.get(i);
      long outBytes = (long) slot.outboundRows[i] * shape.wireBytes();
      sentBytes += outBytes;
      work.addAll(
          channels
              .get(i)
              .plan(
                  group.ourTokens(i),
                  outBytes,
                  inbound.tokens,
                  (long) inbound.count * shape.wireBytes(),
                  Collectives.Phase.ROWS.label));
    }
    runAll(work);
    slot.inbound.forEach(job -> group.backend.run(KernelJob.Kernel.EXPAND, job, stream));
  }

  @Override
  public void sumForPeers(BatchSlot slot, long stream) throws IOException {
    slot.inbound.forEach(job -> group.backend.run(KernelJob.Kernel.REDUCE, job, stream));
    handover.awaitDevice(stream, Collectives.Phase.OUTPUTS);
  }

  @Override
  public void gather(BatchSlot slot, long stream) throws IOException {
    if (slot.job.staged) {
      exchangePartialSums(slot);
    }
    handover.beforeLaunch();
    group.backend.run(KernelJob.Kernel.GATHER, slot.job, stream);
  }

  private void exchangePartialSums(BatchSlot slot) throws IOException {
    List<Callable<@Nullable Void>> work = new ArrayList<>();
    for (int i = 0; i < channels.size(); i++) {
      KernelJob inbound = slot.inbound.get(i);
      long outBytes = (long) inbound.count * group.shape.partialBytes();
      sentBytes += outBytes;
      work.addAll(
          channels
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

  /** Returns only when no lane runs any more. The first failure ends the others' waits. */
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
                        group.connections.abort();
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

  @Override
  public long sentBytes() {
    return sentBytes;
  }

  @Override
  public void close() {
    threads.shutdown();
  }
}
