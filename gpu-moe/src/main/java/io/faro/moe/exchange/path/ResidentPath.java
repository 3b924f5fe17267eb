package io.faro.moe.exchange.path;

import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import io.faro.moe.exchange.channel.SmallBatchChannel;
import io.faro.moe.exchange.collective.Collectives;
import io.faro.moe.exchange.group.Group;
import io.faro.moe.exchange.group.ResidentPolicy;
import io.faro.moe.ring.Request;
import io.faro.moe.ring.Ring;
import io.faro.moe.ring.RingCounters;
import io.faro.moe.ring.RingLimits;
import io.faro.moe.ring.SelfTest;
import java.io.IOException;
import java.util.List;

/**
 * The steps of a small batch on the resident kernel. Each needs its inputs complete, and has
 * finished when it returns. A rank's stream is never synchronised in between: a staged peer has a
 * request of its own, and its reply starts the WRITE.
 */
final class ResidentPath implements RoundPath, AutoCloseable {
  private final Group group;
  private final HostTable table;
  private final GpuHandoverDelay handover;
  private final Shape shape;
  private final int smallTokens;
  private final boolean always;
  private final Ring ring;
  private final Request request = new Request();
  private long sentBytes;

  ResidentPath(Group group, HostTable table, GpuHandoverDelay handover, List<BatchSlot> slots) {
    this.table = table;
    this.handover = handover;
    this.group = group;
    shape = group.shape;
    smallTokens = shape.smallTokens();
    always = group.options.residency() == ResidentPolicy.ALWAYS;
    List<KernelJob> jobs = slots.stream().map(slot -> slot.job).toList();
    ring =
        new Ring(
            group.backend, shape.type(), jobs, RingLimits.DEFAULTS, group.options.waitPolicy());
  }

  void selfTest() throws IOException {
    SelfTest.run(ring);
    ring.stop();
  }

  /** If not, the kernel makes room: a large batch's kernels want every SM. */
  boolean suits(int tokens) throws IOException {
    boolean suits = tokens <= smallTokens && (always || group.backend.isOnlyUserHere());
    if (suits) {
      ring.activate();
    } else if (ring.isResident()) {
      ring.stop();
    }
    return suits;
  }

  /**
   * For a lone rank. While its stream is busy a launch costs nothing and the host can go on, so it
   * waits only if it was told to use this mode.
   */
  boolean takesOver(BatchSlot slot, long stream) throws IOException {
    if (!suits(slot.job.count)) {
      return false;
    } else if (group.backend.isIdle(stream)) {
      return true;
    } else if (always) {
      group.options.waitPolicy().await(group.backend, stream, "its stream");
    }
    return always;
  }

  @Override
  public void dispatchAlone(BatchSlot slot, long stream) throws IOException {
    run(KernelJob.Kernel.SCATTER, slot);
  }

  @Override
  public void count(BatchSlot slot, long stream) throws IOException {
    handover.awaitDevice(stream, Collectives.Phase.COUNTS);
    run(KernelJob.Kernel.LAYOUT, slot);
  }

  private void run(KernelJob.Kernel kernel, BatchSlot slot) throws IOException {
    send(request.run(kernel, slot.number, slot.job));
    await(1);
  }

  @Override
  public void sendRows(BatchSlot slot, int[][] counts, long stream) throws IOException {
    slot.expect(group, counts, smallTokens);
    send(
        request.copy(slot.job.bases, table.addressOnDevice(), table.placementBytes(slot.job.rank)));
    send(request.run(KernelJob.Kernel.SCATTER, slot.number, slot.job));
    for (int i = 0; i < group.smallBatchChannels.size(); i++) {
      send(
          request.copy(
              group.smallBatchChannels.get(i).outboxAddress(),
              group.ourTokens(i),
              slot.outboundRows[i] * shape.wireBytes()));
    }
    await(2);
    for (int i = 0; i < group.smallBatchChannels.size(); i++) {
      postWhenReady(i, slot.outboundRows[i] * shape.wireBytes());
    }
    awaitLandings(Collectives.Phase.ROWS);
  }

  @Override
  public void receiveRows(BatchSlot slot) throws IOException {
    for (int i = 0; i < group.smallBatchChannels.size(); i++) {
      KernelJob inbound = slot.inbound.get(i);
      inbound.tokens = group.smallBatchChannels.get(i).receive(inbound.count * shape.wireBytes());
      send(request.run(KernelJob.Kernel.EXPAND, slot.number, inbound));
    }
    await(group.smallBatchChannels.size());
  }

  @Override
  public void sumForPeers(BatchSlot slot, long stream) throws IOException {
    handover.awaitDevice(stream, Collectives.Phase.OUTPUTS);
    ring.activate();
    for (int i = 0; i < group.smallBatchChannels.size(); i++) {
      KernelJob inbound = slot.inbound.get(i);
      inbound.output = group.smallBatchChannels.get(i).outboxAddress();
      send(request.run(KernelJob.Kernel.REDUCE, slot.number, inbound));
    }
    for (int i = 0; i < group.smallBatchChannels.size(); i++) {
      postWhenReady(i, slot.inbound.get(i).count * shape.partialBytes());
    }
    awaitLandings(Collectives.Phase.OUTPUTS);
  }

  @Override
  public void gather(BatchSlot slot, long stream) throws IOException {
    for (int i = 0; i < group.smallBatchChannels.size(); i++) {
      int bytes = slot.outboundRows[i] * shape.partialBytes();
      send(request.copy(group.ourTokens(i), group.smallBatchChannels.get(i).receive(bytes), bytes));
    }
    send(request.run(KernelJob.Kernel.GATHER, slot.number, slot.job));
    await(group.smallBatchChannels.size() + 1);
  }

  private void postWhenReady(int peer, int bytes) throws IOException {
    await(1);
    group.smallBatchChannels.get(peer).post(bytes);
    sentBytes += bytes;
  }

  private void awaitLandings(Collectives.Phase phase) throws IOException {
    for (SmallBatchChannel each : group.smallBatchChannels) {
      each.awaitLanding(phase.label);
    }
  }

  private void send(Request next) {
    if (!ring.offer(next)) {
      throw new IllegalStateException("The ring has fewer slots than a step has requests");
    }
  }

  private void await(int replies) throws IOException {
    for (int i = 0; i < replies; i++) {
      if (!ring.take().isDone()) {
        throw new IOException("The resident kernel refused a request, whose slot was damaged");
      }
    }
  }

  @Override
  public long sentBytes() {
    return sentBytes;
  }

  RingCounters counters() {
    return ring.counters();
  }

  boolean isAbandoned() {
    return ring.isAbandoned();
  }

  @Override
  public void close() {
    ring.close();
  }
}
