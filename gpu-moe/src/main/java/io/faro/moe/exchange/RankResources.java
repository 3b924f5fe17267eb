package io.faro.moe.exchange;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.DeviceTimeoutException;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.Shape;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.exchange.collective.Collectives;
import io.faro.moe.exchange.collective.LoadingSignal;
import io.faro.moe.exchange.group.ExchangeOptions;
import io.faro.moe.exchange.group.Group;
import io.faro.moe.exchange.group.PeerAccess;
import io.faro.moe.exchange.path.BatchSlot;
import io.faro.moe.exchange.path.HostTable;
import io.faro.moe.exchange.path.RoundPaths;
import io.faro.moe.ring.RingCounters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** All that a rank's rounds work with, from its set-up to its end. One thread uses it at a time. */
public final class RankResources {
  private static final Logger LOG = LoggerFactory.getLogger(RankResources.class);

  final Group group;
  final HostTable table;
  final RoundPaths paths;
  private final WaitPolicy waits;
  private final List<BatchSlot> slots = new ArrayList<>();

  /** The stream that last worked on the staging buffers, which all slots share. */
  private long stagingStream;

  /** Streams whose work had not ended when a wait for it timed out. */
  private final Set<Long> lateStreams = new HashSet<>();

  /** From the first call of {@link #earlyOffsets} on, so that other users pay for no mark. */
  boolean wantsEarlyOffsets;

  private boolean abandoned;
  private @Nullable Exception failure;

  /** A collective call. */
  public RankResources(Shape shape, Backend backend, ExchangeOptions options) throws IOException {
    waits = options.waitPolicy();
    group = new Group(shape, backend, options);
    try {
      table = new HostTable(shape, backend);
    } catch (RuntimeException e) {
      group.close();
      throw e;
    }
    paths = new RoundPaths(group, table);
    try {
      slots.addAll(BatchSlot.setUp(group, table));
    } catch (IOException | RuntimeException e) {
      failure = e;
      close(List.of());
      throw e;
    }
  }

  /** Apart from the constructor, so that {@link #isAbandoned} can be asked after a failure. */
  public void startResident() throws IOException {
    try {
      paths.startResident(slots);
    } catch (IOException | RuntimeException e) {
      fail(e);
      throw e;
    }
  }

  public List<BatchSlot> slots() {
    return slots;
  }

  public List<PeerAccess> peers() {
    return group.peers;
  }

  public long deviceBytes() {
    return group.plan.bytes();
  }

  public long stagedBytes() {
    return paths.sentBytes();
  }

  public @Nullable RingCounters ringCounters() {
    return paths.ringCounters();
  }

  /** Makes a stream wait for the one that last worked on the slot's buffers. */
  void moveTo(BatchSlot slot, long stream) {
    if (slot.stream != stream) {
      group.backend.order(slot.stream, stream);
      slot.stream = stream;
    }
    if (slot.job.staged && stagingStream != stream) {
      group.backend.order(stagingStream, stream);
      stagingStream = stream;
    }
  }

  /** Waits for a stream that is about to be destroyed, and never uses it again. */
  public void retire(long stream) throws IOException {
    slots.stream().filter(slot -> slot.stream == stream).forEach(slot -> slot.stream = 0);
    stagingStream = stagingStream == stream ? 0 : stagingStream;
    drain(stream);
    table.raiseFault();
  }

  /** The last wait for a stream. If it is in vain, nothing is waited for or freed any more. */
  private void drain(long stream) throws IOException {
    try {
      if (!abandoned) {
        waits.drain(group.backend, stream);
        lateStreams.remove(stream);
      }
    } catch (DeviceTimeoutException e) {
      abandoned = true;
      throw e;
    }
  }

  /** Waits for a stream, and raises what a lone rank's kernels have found. */
  public void synchronize(long stream) throws IOException {
    try {
      waits.await(group.backend, stream, "its stream");
    } catch (DeviceTimeoutException e) {
      lateStreams.add(stream);
      throw e;
    }
    table.raiseFault();
  }

  /** Waits for the batch's dispatch. */
  public int[] offsets(BatchSlot slot) throws IOException {
    return offsetsOn(slot.stream, slot);
  }

  /**
   * The same, but where it can, it waits only for the layout. The host then launches the experts
   * while the rows still move.
   */
  public int[] earlyOffsets(BatchSlot slot, long idleStream) throws IOException {
    wantsEarlyOffsets = true;
    if (!slot.markLayout) {
      return offsets(slot);
    }
    group.backend.orderAfterMark(idleStream);
    return offsetsOn(idleStream, slot);
  }

  private int[] offsetsOn(long stream, BatchSlot slot) throws IOException {
    int[] offsets = new int[group.shape.expertsOf(slot.job.rank) + 1];
    download(stream, slot.job.offsets, 4 * offsets.length).asIntBuffer().get(offsets);
    return offsets;
  }

  public long deviceClockNanos(BatchSlot slot) throws IOException {
    return download(slot.stream, slot.job.stamps, 8).getLong(0);
  }

  private ByteBuffer download(long stream, long address, int bytes) throws IOException {
    checkUsable();
    group.backend.copy(table.address(), address, bytes, stream);
    synchronize(stream);
    return table.bytes();
  }

  void checkUsable() {
    if (failure != null) {
      throw new IllegalStateException(
          "This context is no longer usable; open a new one on all ranks. " + failure.getMessage(),
          failure);
    }
  }

  /** Runs work of any length, during which the peers' waits for this rank do not time out. */
  public <T> T whileLoading(LoadingSignal.Work<T> work) throws IOException {
    return LoadingSignal.during(work, group.connections, waits);
  }

  /** The same as a collective call, which fails on all ranks with the cause if it fails on one. */
  public void loadTogether(LoadingSignal.Work<?> work) throws IOException {
    try {
      var unused = whileLoading(work);
    } catch (IOException | RuntimeException e) {
      try {
        group.collectives.allGather(Collectives.Phase.LOAD, 0, e.toString(), new int[0]);
      } catch (IOException | IllegalArgumentException told) {
        e.addSuppressed(told);
      }
      throw e;
    }
    group.collectives.allGather(Collectives.Phase.LOAD, 0, null, new int[0]);
  }

  /** The other ranks that work on this rank's GPU. */
  public List<Integer> ranksOnThisGpu() {
    return group.ranksOnThisGpu();
  }

  /** Peers then fail at once, and do not wait for their time-outs. */
  void fail(Exception cause) {
    failure = cause;
    for (Throwable each = cause; each != null; each = each.getCause()) {
      if (each instanceof DeviceTimeoutException late) {
        lateStreams.add(late.stream);
      }
    }
    group.connections.abort();
  }

  /** Whether a stuck kernel is on the device, so that freeing anything would hang. */
  public boolean isAbandoned() {
    lateStreams.removeIf(this::hasEnded);
    return abandoned || paths.isAbandoned() || !lateStreams.isEmpty();
  }

  private boolean hasEnded(long stream) {
    try {
      return group.backend.isIdle(stream);
    } catch (IllegalStateException deviceFault) {
      return true;
    }
  }

  /**
   * Waits for these streams and the batches' own. Unless the group has failed, it also waits until
   * the peers have finished with this rank's memory.
   */
  public void close(List<Long> streams) {
    paths.stopResident();
    try {
      for (long stream :
          Stream.concat(streams.stream(), slots.stream().map(slot -> slot.stream)).toList()) {
        if (!isAbandoned()) {
          drain(stream);
        }
      }
      if (!isAbandoned() && failure == null) {
        group.detach();
        group.collectives.allGather(Collectives.Phase.CLOSE, 0, null, new int[0]);
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Closing without the other ranks", e);
    }
    abandoned = isAbandoned();
    lateStreams.clear();
    fail(new IllegalStateException("It has been closed"));
    paths.close();
    if (abandoned) {
      LOG.warn(
          "A kernel does not end, so this rank's device memory stays allocated until the process ends");
      HostMemory.keepForever(this);
    } else {
      group.close();
      table.close();
    }
  }
}
