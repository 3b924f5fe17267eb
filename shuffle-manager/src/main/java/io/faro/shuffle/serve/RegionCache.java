package io.faro.shuffle.serve;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.protocol.IndexEntry;
import io.faro.shuffle.protocol.Message;
import io.faro.shuffle.protocol.OutputDescriptor;
import io.faro.spark.runtime.OutputBudget;
import io.faro.transport.Budget;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The registration cache. A background thread registers an output when it is written for remote
 * readers, or else when one first asks for it. Nobody waits for that: until it is done, the output
 * travels by WRITE.
 *
 * <p>When room runs out, whole shuffles give way, least recently used first, but never one on which
 * a reader holds a lease. Thread-safe. No disk is read, and no region is made or closed, under its
 * lock.
 */
public final class RegionCache implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RegionCache.class);
  static final int LEASE_MS = 2000;

  /** Twice the lease, for READs that were posted just before it ended. */
  private static final int HOLD_MS = 2 * LEASE_MS;

  private final MapOutputs outputs;
  private final OutputBudget budget;
  private final long minOutputBytes;
  private final Executor background;
  private final Map<RegisteredShuffle.Key, RegisteredShuffle> shuffles = new HashMap<>();

  /** It is held from finding room for an output until that room is used. No reader needs it. */
  private final Object room = new Object();

  private long lastGeneration = IndexEntry.PACKED;
  private long pinnedBytes;
  private int regions;
  private long reservedBytes;
  private int reservedRegions;
  private boolean closed;
  private volatile boolean warned;

  public RegionCache(
      MapOutputs outputs, OutputBudget budget, long minOutputBytes, Executor background) {
    this.outputs = outputs;
    this.budget = budget;
    this.minOutputBytes = Math.max(1, minOutputBytes);
    this.background = background;
  }

  /** Registers an output that has just been written, while its pages are still in memory. */
  public void expectReaders(Transport transport, int shuffleId, long mapId) {
    registerInBackground(use(transport, shuffleId), new long[] {mapId});
  }

  Message.Found lookUp(Transport transport, Connection reader, Message.Lookup request) {
    RegisteredShuffle shuffle;
    synchronized (this) {
      for (int shuffleId : request.released()) {
        RegisteredShuffle released = shuffles.get(new RegisteredShuffle.Key(transport, shuffleId));
        if (released != null) {
          released.holders.remove(reader);
        }
      }
      shuffle = use(transport, request.shuffleId());
      shuffle.hasBeenRead = true;
      shuffle.holders.remove(reader); // The oldest stay first, where isHeld drops them.
      shuffle.holders.put(reader, Deadline.afterMs(HOLD_MS));
    }
    registerInBackground(shuffle, request.mapIds());
    synchronized (this) {
      return new Message.Found(
          0,
          shuffle.generation,
          LEASE_MS,
          LongStream.of(request.mapIds())
              .mapToObj(
                  mapId ->
                      shuffle.descriptors.getOrDefault(
                          mapId, OutputDescriptor.Unregistered.NOT_YET))
              .toList());
    }
  }

  private synchronized RegisteredShuffle use(Transport transport, int shuffleId) {
    RegisteredShuffle shuffle =
        shuffles.computeIfAbsent(
            new RegisteredShuffle.Key(transport, shuffleId),
            key -> new RegisteredShuffle(key, ++lastGeneration));
    shuffle.lastUsedNanos = System.nanoTime();
    return shuffle;
  }

  private void registerInBackground(RegisteredShuffle shuffle, long[] mapIds) {
    long[] wanted;
    synchronized (this) {
      wanted = LongStream.of(mapIds).filter(shuffle::enqueue).toArray();
    }
    if (wanted.length > 0) {
      background.execute(() -> LongStream.of(wanted).forEach(mapId -> publish(shuffle, mapId)));
    }
  }

  private synchronized boolean isCached(RegisteredShuffle shuffle) {
    return !closed && shuffles.get(shuffle.key) == shuffle;
  }

  private void publish(RegisteredShuffle shuffle, long mapId) {
    if (isCached(shuffle)) {
      OutputDescriptor descriptor = OutputDescriptor.Unregistered.NEVER;
      try {
        descriptor = registerIfItPays(shuffle, mapId);
      } catch (RuntimeException e) {
        // Spark would end the executor for an exception that no thread catches.
        LOG.warn("Faro cannot register a map output, so it travels by WRITE", e);
      }
      synchronized (this) {
        shuffle.descriptors.put(mapId, descriptor);
        shuffle.queued.remove(mapId);
      }
    }
  }

  private OutputDescriptor registerIfItPays(RegisteredShuffle shuffle, long mapId) {
    MapOutput output;
    try {
      output = outputs.open(MapOutputs.OWN, shuffle.key.shuffleId(), mapId);
    } catch (IOException e) {
      // The reader's request for a WRITE meets the same fault, and is told the cause.
      return OutputDescriptor.Unregistered.NEVER;
    }
    OutputRegions wanted = new OutputRegions(shuffle.key.transport(), output);
    if (output.sizeBytes() < minOutputBytes
        || !wanted.arePossible()
        || wanted.pinnedBytes() > budget.bytes()) {
      return OutputDescriptor.Unregistered.NEVER;
    }
    synchronized (room) {
      try {
        return makeRoom(wanted.pinnedBytes(), shuffle)
            ? register(shuffle, mapId, wanted)
            : OutputDescriptor.Unregistered.NO_ROOM;
      } finally {
        endReservation();
      }
    }
  }

  private synchronized void endReservation() {
    reservedBytes = 0;
    reservedRegions = 0;
  }

  private OutputDescriptor register(RegisteredShuffle shuffle, long mapId, OutputRegions wanted) {
    List<Region> made = wanted.made;
    try {
      OutputDescriptor registered =
          wanted.register(IndexEntry.identity(shuffle.key.shuffleId(), mapId, shuffle.generation));
      if (keep(shuffle, made)) {
        return registered;
      }
    } catch (DamagedOutputException e) {
      made.forEach(Region::close);
      return OutputDescriptor.Unregistered.NEVER;
    } catch (IOException e) {
      if (!warned && isCached(shuffle)) {
        warned = true;
        LOG.warn(
            "Faro cannot register a map output; such outputs travel by WRITE: {}", e.toString());
      }
    }
    made.forEach(Region::close);
    return OutputDescriptor.Unregistered.NO_ROOM;
  }

  /** Returns false if the shuffle has been withdrawn meanwhile. */
  private synchronized boolean keep(RegisteredShuffle shuffle, List<Region> made) {
    if (!isCached(shuffle)) {
      return false;
    }
    endReservation();
    shuffle.regions.addAll(made);
    made.forEach(region -> count(region, 1));
    return true;
  }

  private synchronized void count(Region region, int sign) {
    pinnedBytes += sign * Budget.pinnedSize(region.remote().sizeBytes());
    regions += sign;
  }

  /** A shuffle that still waits for its readers gives way only to one that has readers. */
  private boolean makeRoom(long bytes, RegisteredShuffle wanting) {
    return withdrawUntilFree(
        bytes,
        2,
        shuffle ->
            shuffle != wanting
                && !shuffle.isHeld()
                && (shuffle.hasBeenRead || wanting.hasBeenRead));
  }

  /**
   * Withdraws shuffles until the rest fits a budget that has shrunk. Leases do not count: a READ
   * that fails is tried again by WRITE. It waits for a running registration only if nothing else
   * would do.
   */
  public void fitBudget() {
    if (!withdrawUntilFree(0, 0, shuffle -> true)) {
      synchronized (room) {
        var unused = withdrawUntilFree(0, 0, shuffle -> true);
      }
    }
  }

  /** If it finds that much room, it reserves it. */
  private boolean withdrawUntilFree(
      long bytes, int regionCount, Predicate<RegisteredShuffle> mayGo) {
    while (true) {
      RegisteredShuffle oldest;
      synchronized (this) {
        if (pinnedBytes + reservedBytes + bytes <= budget.bytes()
            && regions + reservedRegions + regionCount <= budget.regions()) {
          reservedBytes += bytes;
          reservedRegions += regionCount;
          return true;
        }
        oldest =
            shuffles.values().stream()
                .filter(shuffle -> !shuffle.regions.isEmpty() && mayGo.test(shuffle))
                .min(Comparator.comparingLong(shuffle -> shuffle.lastUsedNanos))
                .orElse(null);
        if (oldest == null) {
          return false;
        }
        shuffles.remove(oldest.key);
      }
      free(oldest);
    }
  }

  /** Spark has removed the shuffle, so leases do not count. */
  public void withdraw(int shuffleId) {
    withdrawIf(shuffle -> shuffle.key.shuffleId() == shuffleId);
  }

  public void withdrawIdle(long idleMs) {
    long before = System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(idleMs);
    withdrawIf(shuffle -> !shuffle.isHeld() && shuffle.lastUsedNanos - before < 0);
  }

  private void withdrawIf(Predicate<RegisteredShuffle> which) {
    List<RegisteredShuffle> withdrawn;
    synchronized (this) {
      withdrawn = shuffles.values().stream().filter(which).toList();
      withdrawn.forEach(shuffle -> shuffles.remove(shuffle.key));
    }
    withdrawn.forEach(this::free);
  }

  /** Of a shuffle that has left the cache, and so gets no more regions. */
  private void free(RegisteredShuffle shuffle) {
    for (Region region : shuffle.regions) {
      region.close();
      count(region, -1);
    }
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    withdrawIf(shuffle -> true);
  }
}
