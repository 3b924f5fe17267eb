package io.faro.moe.exchange;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.Job;
import io.faro.moe.backend.Patience;
import io.faro.moe.backend.Shape;
import io.faro.moe.ring.Counters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One rank's side of dispatch and combine. One thread uses it at a time.
 *
 * <p>Ranks wait for each other on the host only, never in a kernel. A rank comes to a meeting when
 * its device has finished, so the meeting on counts also tells everyone that the buffers are no
 * longer being read. A lone rank has no meetings, and unless the resident kernel serves them, its
 * calls only start work.
 */
public final class Exchange implements AutoCloseable {
  private static final int[] NOTHING = {};
  private static final int FAULT_BYTES = 8;

  private final Shape shape;
  private final Backend backend;
  private final Patience patience;
  private final Group group;
  private final Meetings meetings;
  private final StagedPeers staged;
  private final Turns turns;
  private final List<Slot> slots = new ArrayList<>();

  /** Pinned: the fault word, then room for the small tables on their way to or from the device. */
  private final ByteBuffer host;

  private final ByteBuffer table;
  private final long tableAddress;
  private final long tableOnDevice;

  /** Of each bin, and then 1 if this rank would give the batch to its resident kernel. */
  private final int[] counts;

  private @Nullable Resident resident;

  /** The stream that last worked on the staging buffers, which all slots share. */
  private long stagingStream;

  private @Nullable Exception failure;

  /** A collective call. */
  public Exchange(Shape shape, Backend backend, Wiring wiring) throws IOException {
    this.shape = shape;
    this.backend = backend;
    patience = wiring.patience();
    host =
        HostMemory.wholePages(
            FAULT_BYTES + Math.max(8 * shape.bins(), shape.ranks() * Job.PEER_BYTES));
    table = host.slice(FAULT_BYTES, host.capacity() - FAULT_BYTES).order(ByteOrder.nativeOrder());
    tableAddress = HostMemory.addressOf(host) + FAULT_BYTES;
    counts = new int[shape.bins() + 1];
    group = new Group(shape, backend, wiring);
    meetings = new Meetings(group.mailboxes, wiring.rank(), patience);
    staged = new StagedPeers(group);
    turns = new Turns(group.sharesDevice);
    try {
      long faultAddress = backend.pin(host);
      tableOnDevice = faultAddress + FAULT_BYTES;
      backend.fill(
          group.memory() + group.plan.scratchStart,
          group.plan.scratchEnd - group.plan.scratchStart,
          (byte) 0,
          0);
      for (int number = 0; number < shape.slots(); number++) {
        Slot slot = new Slot(group, number, faultAddress);
        if (shape.ranks() > 1) {
          // The host needs the counts at once, so the kernel writes them into its memory.
          slot.job.counts = tableOnDevice;
        }
        slot.writePeers(group, table.clear());
        backend.copy(slot.job.peers, tableAddress, table.position(), 0);
        patience.await(backend, 0, "set-up");
        slots.add(slot);
      }
      table.clear();
    } catch (IOException | RuntimeException e) {
      failure = e;
      close();
      throw e;
    }
  }

  /** Apart from the constructor, so that {@link #isAbandoned} can be asked after a failure. */
  public void startResident() throws IOException {
    try {
      if (group.lowLatency) {
        resident = new Resident(group, slots);
        resident.selfTest();
      }
    } catch (IOException | RuntimeException e) {
      if (resident != null) {
        resident.close();
      }
      if (!(e instanceof IllegalStateException)
          || isAbandoned()
          || group.wiring.residency() == Residency.ALWAYS) {
        breakUp(e);
        throw e;
      }
      resident = null;
      LoggerFactory.getLogger(Exchange.class)
          .warn("The device refuses a resident kernel, so small batches are launched", e);
    }
  }

  public List<Slot> slots() {
    return slots;
  }

  public List<Link> links() {
    return group.links;
  }

  public long deviceBytes() {
    return group.plan.bytes();
  }

  public long stagedBytes() {
    return staged.sentBytes() + (resident == null ? 0 : resident.sentBytes());
  }

  public @Nullable Counters ringCounters() {
    return resident == null ? null : resident.counters();
  }

  /**
   * {@code refusal} says what is wrong with the arguments, if anything: all ranks must hear of it.
   */
  public Slot dispatch(
      long tokens, long ids, long weights, int count, long stream, @Nullable String refusal)
      throws IOException {
    checkUsable();
    Slot slot = freeSlot();
    Job job = slot.job;
    job.count = refusal == null ? count : 0;
    job.tokens = tokens;
    job.ids = ids;
    job.weights = weights;
    try {
      moveTo(slot, stream);
      if (shape.ranks() > 1) {
        dispatchWithPeers(slot, stream, refusal);
      } else if (refusal != null) {
        throw new IllegalArgumentException(refusal);
      } else {
        slot.lowLatency = ranResident(Job.Kernel.SCATTER, slot, stream);
        if (!slot.lowLatency) {
          backend.run(Job.Kernel.LAYOUT, job, stream);
          backend.run(Job.Kernel.SCATTER, job, stream);
        }
      }
    } catch (IllegalArgumentException refused) {
      throw refused;
    } catch (IOException | RuntimeException e) {
      breakUp(e);
      throw e;
    }
    slot.inFlight = true;
    return slot;
  }

  /** For a lone rank. */
  private boolean ranResident(Job.Kernel kernel, Slot slot, long stream) throws IOException {
    if (resident == null || !resident.takesOver(slot, stream)) {
      return false;
    }
    resident.run(kernel, slot);
    return true;
  }

  private Slot freeSlot() {
    for (Slot slot : slots) {
      if (!slot.inFlight) {
        return slot;
      }
    }
    throw new IllegalStateException(
        slots.size()
            + " batches are in flight already. Combine one first, or raise batchesInFlight");
  }

  private void dispatchWithPeers(Slot slot, long stream, @Nullable String refusal)
      throws IOException {
    Resident small = resident != null && resident.suits(slot.job.count) ? resident : null;
    if (small == null) {
      backend.run(Job.Kernel.LAYOUT, slot.job, stream);
    }
    long deviceNanos = await(stream, Meetings.Phase.COUNTS);
    if (small != null) {
      small.run(Job.Kernel.LAYOUT, slot);
    }
    table.asIntBuffer().get(counts, 0, shape.bins());
    counts[shape.bins()] = small == null ? 0 : 1;
    int[][] all =
        meet(
            Meetings.Phase.COUNTS,
            slot,
            deviceNanos,
            refusal != null ? refusal : takeFault(),
            counts);
    Placement.compute(shape, slot.job.rank, all, table.asIntBuffer());
    int tableBytes = 4 * (shape.experts() + shape.expertsOf(slot.job.rank) + 1);
    slot.lowLatency = Arrays.stream(all).allMatch(theirs -> theirs[shape.bins()] == 1);
    if (small != null && slot.lowLatency) {
      small.sendRows(slot, all, tableOnDevice, tableBytes);
      meet(Meetings.Phase.ROWS, slot, 0, null, NOTHING);
      small.receiveRows(slot);
      return;
    }
    turns.beforeLaunch();
    backend.copy(slot.job.bases, tableAddress, tableBytes, stream);
    backend.run(Job.Kernel.SCATTER, slot.job, stream);
    deviceNanos = await(stream, Meetings.Phase.ROWS);
    staged.dispatch(slot, all, stream);
    meet(Meetings.Phase.ROWS, slot, deviceNanos, null, NOTHING);
  }

  /** Returns how long it took. */
  private long await(long stream, Meetings.Phase phase) throws IOException {
    long startNanos = System.nanoTime();
    patience.await(backend, stream, phase.label);
    return System.nanoTime() - startNanos;
  }

  private int[][] meet(
      Meetings.Phase phase, Slot slot, long deviceNanos, @Nullable String refusal, int[] numbers)
      throws IOException {
    long startNanos = System.nanoTime();
    int[][] all = meetings.meet(phase, slot.number, refusal, numbers);
    turns.afterMeeting(deviceNanos, System.nanoTime() - startNanos);
    return all;
  }

  public void combine(
      Slot slot, long output, boolean normalise, long stream, @Nullable String refusal)
      throws IOException {
    checkUsable();
    try {
      moveTo(slot, stream);
      slot.job.output = output;
      slot.job.normalise = normalise;
      if (shape.ranks() > 1) {
        combineWithPeers(slot, stream, refusal);
      } else if (refusal != null) {
        throw new IllegalArgumentException(refusal);
      } else if (!ranResident(Job.Kernel.GATHER, slot, stream)) {
        backend.run(Job.Kernel.GATHER, slot.job, stream);
      }
    } catch (IllegalArgumentException refused) {
      throw refused;
    } catch (IOException | RuntimeException e) {
      breakUp(e);
      throw e;
    }
    slot.inFlight = false;
  }

  private void combineWithPeers(Slot slot, long stream, @Nullable String refusal)
      throws IOException {
    if (resident != null && slot.lowLatency) {
      long deviceNanos = await(stream, Meetings.Phase.OUTPUTS);
      resident.sendPartialSums(slot);
      meet(Meetings.Phase.OUTPUTS, slot, deviceNanos, refusal, NOTHING);
      resident.gather(slot);
      return;
    }
    staged.startPartialSums(slot, stream);
    meet(Meetings.Phase.OUTPUTS, slot, await(stream, Meetings.Phase.OUTPUTS), refusal, NOTHING);
    if (slot.job.staged) {
      staged.combine(slot);
    }
    turns.beforeLaunch();
    backend.run(Job.Kernel.GATHER, slot.job, stream);
  }

  public boolean anyRank(boolean mine) throws IOException {
    checkUsable();
    try {
      return Arrays.stream(meetings.meet(Meetings.Phase.VOTE, 0, null, new int[] {mine ? 1 : 0}))
          .anyMatch(vote -> vote[0] != 0);
    } catch (IOException | RuntimeException e) {
      breakUp(e);
      throw e;
    }
  }

  private void moveTo(Slot slot, long stream) {
    if (slot.stream != stream) {
      backend.order(slot.stream, stream);
      slot.stream = stream;
    }
    if (slot.job.staged && stagingStream != stream) {
      backend.order(stagingStream, stream);
      stagingStream = stream;
    }
  }

  /** Waits for a stream that is about to be destroyed, and never uses it again. */
  public void retire(long stream) throws IOException {
    slots.stream().filter(slot -> slot.stream == stream).forEach(slot -> slot.stream = 0);
    stagingStream = stagingStream == stream ? 0 : stagingStream;
    patience.drain(backend, stream);
    raiseFault();
  }

  /** Waits for the batch's layout. */
  public int[] offsets(Slot slot) throws IOException {
    int[] offsets = new int[shape.expertsOf(slot.job.rank) + 1];
    download(slot, slot.job.offsets, 4 * offsets.length).asIntBuffer().get(offsets);
    return offsets;
  }

  public long deviceClockNanos(Slot slot) throws IOException {
    return download(slot, slot.job.stamps, 8).getLong(0);
  }

  private ByteBuffer download(Slot slot, long address, int bytes) throws IOException {
    checkUsable();
    backend.copy(tableAddress, address, bytes, slot.stream);
    synchronize(slot.stream);
    return table;
  }

  /** Waits for a stream, and raises what a lone rank's kernels have found. */
  public void synchronize(long stream) throws IOException {
    patience.await(backend, stream, "its stream");
    raiseFault();
  }

  private void raiseFault() {
    String fault = takeFault();
    if (fault != null) {
      throw new IllegalArgumentException(fault);
    }
  }

  private @Nullable String takeFault() {
    long fault = host.getLong(0);
    if (fault == 0) {
      return null;
    }
    host.putLong(0, 0);
    return "Token "
        + ((fault >>> 32) - 1) / shape.topK()
        + " chooses expert "
        + (int) fault
        + ", but the ids are 0 to "
        + (shape.experts() - 1)
        + ", or -1 for none";
  }

  private void checkUsable() {
    if (failure != null) {
      throw new IllegalStateException(
          "This context is no longer usable; open a new one on all ranks. " + failure.getMessage(),
          failure);
    }
  }

  /** Peers then fail at once, and do not wait for their time-outs. */
  private void breakUp(Exception cause) {
    failure = cause;
    group.mesh.disconnect();
  }

  /** Whether a stuck kernel is still on the device after closing. Freeing anything would hang. */
  public boolean isAbandoned() {
    return resident != null && resident.isAbandoned();
  }

  /** Waits until peers have finished with this rank's memory, unless the group has failed. */
  @Override
  public void close() {
    if (resident != null) {
      resident.close();
    }
    if (isAbandoned()) {
      breakUp(new IllegalStateException("It has been closed"));
      return;
    }
    try {
      for (Slot slot : slots) {
        patience.drain(backend, slot.stream);
      }
      group.detach();
      if (failure == null) {
        meetings.meet(Meetings.Phase.CLOSE, 0, null, NOTHING);
      }
    } catch (IOException | RuntimeException e) {
      LoggerFactory.getLogger(Exchange.class).debug("Closing without the other ranks", e);
    } finally {
      failure = new IllegalStateException("It has been closed");
      staged.close();
      group.close();
      backend.unpin(host);
    }
  }
}
