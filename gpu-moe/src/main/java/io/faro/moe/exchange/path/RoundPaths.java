package io.faro.moe.exchange.path;

import io.faro.moe.exchange.group.Group;
import io.faro.moe.exchange.group.ResidentPolicy;
import io.faro.moe.ring.RingCounters;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A rank's paths, and the choice between them for each batch. The rank's one thread calls it. */
public final class RoundPaths implements AutoCloseable {
  private final Group group;
  private final HostTable table;
  private final GpuHandoverDelay handover;
  private final LaunchedPath launched;
  private @Nullable ResidentPath resident;

  public RoundPaths(Group group, HostTable table) {
    this.group = group;
    this.table = table;
    handover = new GpuHandoverDelay(group);
    launched = new LaunchedPath(group, table, handover);
  }

  /**
   * Tests the resident kernel, if the group uses one. Unless it was demanded, the device may refuse
   * it.
   */
  public void startResident(List<BatchSlot> slots) throws IOException {
    try {
      if (group.lowLatency) {
        resident = new ResidentPath(group, table, handover, slots);
        resident.selfTest();
      }
    } catch (IOException | RuntimeException e) {
      stopResident();
      if (!(e instanceof IllegalStateException)
          || isAbandoned()
          || group.options.residency() == ResidentPolicy.ALWAYS) {
        throw e;
      }
      resident = null;
      LoggerFactory.getLogger(RoundPaths.class)
          .warn("The device refuses a resident kernel, so small batches are launched", e);
    }
  }

  /** For the next step of a lone rank. */
  public RoundPath forLoneRank(BatchSlot slot, long stream) throws IOException {
    return resident != null && resident.takesOver(slot, stream) ? resident : launched;
  }

  /** What this rank would choose for a batch. It holds only if all ranks agree. */
  public RoundPath preferredFor(BatchSlot slot) throws IOException {
    return resident != null && resident.suits(slot.job.count) ? resident : launched;
  }

  /** What the ranks have agreed on for a batch. */
  public RoundPath agreedFor(BatchSlot slot) {
    return resident != null && slot.lowLatency ? resident : launched;
  }

  public boolean isResident(RoundPath path) {
    return path == resident;
  }

  /** Call it with the time that each collective of a round took. */
  public void afterCollective(long nanos) {
    handover.afterCollective(nanos);
  }

  public long sentBytes() {
    return launched.sentBytes() + (resident == null ? 0 : resident.sentBytes());
  }

  public @Nullable RingCounters ringCounters() {
    return resident == null ? null : resident.counters();
  }

  public void stopResident() {
    if (resident != null) {
      resident.close();
    }
  }

  /**
   * Whether a stuck kernel is still on the device after {@link #stopResident}. Freeing anything
   * would hang.
   */
  public boolean isAbandoned() {
    return resident != null && resident.isAbandoned();
  }

  @Override
  public void close() {
    launched.close();
  }
}
