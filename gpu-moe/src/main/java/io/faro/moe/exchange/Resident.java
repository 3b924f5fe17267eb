package io.faro.moe.exchange;

import io.faro.moe.backend.Job;
import io.faro.moe.backend.Shape;
import io.faro.moe.ring.Counters;
import io.faro.moe.ring.Limits;
import io.faro.moe.ring.Request;
import io.faro.moe.ring.Ring;
import io.faro.moe.ring.SelfTest;
import java.io.IOException;
import java.util.List;

/**
 * The steps of a small batch on the resident kernel. Each needs its inputs complete, and has
 * finished when it returns. A rank's stream is never synchronised in between: a staged peer has a
 * request of its own, and its reply starts the WRITE.
 */
final class Resident implements AutoCloseable {
  private final Group group;
  private final Shape shape;
  private final int smallTokens;
  private final boolean always;
  private final Ring ring;
  private final Request request = new Request();
  private long sentBytes;

  Resident(Group group, List<Slot> slots) {
    this.group = group;
    shape = group.shape;
    smallTokens = shape.smallTokens();
    always = group.wiring.residency() == Residency.ALWAYS;
    List<Job> jobs = slots.stream().map(slot -> slot.job).toList();
    ring = new Ring(group.backend, shape.type(), jobs, Limits.DEFAULTS, group.wiring.patience());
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
  boolean takesOver(Slot slot, long stream) throws IOException {
    if (!suits(slot.job.count)) {
      return false;
    } else if (group.backend.isIdle(stream)) {
      return true;
    } else if (always) {
      group.wiring.patience().await(group.backend, stream, "its stream");
    }
    return always;
  }

  void run(Job.Kernel kernel, Slot slot) throws IOException {
    send(request.run(kernel, slot.number, slot.job));
    await(1);
  }

  /** Before the meeting on rows. {@code tableAddress} has the bases and offsets. */
  void sendRows(Slot slot, int[][] counts, long tableAddress, int tableBytes) throws IOException {
    slot.expect(group, counts, smallTokens);
    send(request.copy(slot.job.bases, tableAddress, tableBytes));
    send(request.run(Job.Kernel.SCATTER, slot.number, slot.job));
    for (int i = 0; i < group.express.size(); i++) {
      send(
          request.copy(
              group.express.get(i).outboxAddress,
              group.ourTokens(i),
              slot.outboundRows[i] * shape.wireBytes()));
    }
    await(2);
    for (int i = 0; i < group.express.size(); i++) {
      postWhenReady(i, slot.outboundRows[i] * shape.wireBytes());
    }
    awaitLandings(Meetings.Phase.ROWS);
  }

  /** After the meeting on rows. */
  void receiveRows(Slot slot) throws IOException {
    for (int i = 0; i < group.express.size(); i++) {
      Job inbound = slot.inbound.get(i);
      inbound.tokens = group.express.get(i).arrivedAddress();
      send(request.run(Job.Kernel.EXPAND, slot.number, inbound));
    }
    await(group.express.size());
  }

  /** Before the meeting on outputs. */
  void sendPartialSums(Slot slot) throws IOException {
    ring.activate();
    for (int i = 0; i < group.express.size(); i++) {
      Job inbound = slot.inbound.get(i);
      inbound.output = group.express.get(i).outboxAddress;
      send(request.run(Job.Kernel.REDUCE, slot.number, inbound));
    }
    for (int i = 0; i < group.express.size(); i++) {
      postWhenReady(i, slot.inbound.get(i).count * shape.partialBytes());
    }
    awaitLandings(Meetings.Phase.OUTPUTS);
  }

  /** After the meeting on outputs. */
  void gather(Slot slot) throws IOException {
    for (int i = 0; i < group.express.size(); i++) {
      send(
          request.copy(
              group.ourTokens(i),
              group.express.get(i).arrivedAddress(),
              slot.outboundRows[i] * shape.partialBytes()));
    }
    send(request.run(Job.Kernel.GATHER, slot.number, slot.job));
    await(group.express.size() + 1);
  }

  private void postWhenReady(int peer, int bytes) throws IOException {
    await(1);
    group.express.get(peer).post(bytes);
    sentBytes += bytes;
  }

  private void awaitLandings(Meetings.Phase phase) throws IOException {
    for (Express each : group.express) {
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

  long sentBytes() {
    return sentBytes;
  }

  Counters counters() {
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
