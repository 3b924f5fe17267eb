package io.faro.shuffle.serve;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.protocol.IndexEntry;
import io.faro.shuffle.protocol.Message;
import io.faro.shuffle.protocol.OutputDescriptor;
import io.faro.spark.runtime.OutputBudget;
import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The registration cache. An output is registered when a reader first asks for it, so one that is
 * only ever mapped pins nothing. When room runs out, whole shuffles give way, least recently used
 * first, but never one on which a reader holds a lease. Thread-safe.
 */
public final class RegionCache implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RegionCache.class);
  static final int LEASE_MS = 2000;

  /** Twice the lease, for READs that were posted just before it ended. */
  private static final int HOLD_MS = 2 * LEASE_MS;

  private record Key(Transport transport, int shuffleId) {}

  private static final class Shuffle {
    final long generation;
    final Map<Long, OutputDescriptor.Registered> descriptors = new HashMap<>();
    final List<Region> regions = new ArrayList<>();
    final Map<Connection, Deadline> holders = new LinkedHashMap<>();
    long lastUsedNanos;

    Shuffle(long generation) {
      this.generation = generation;
    }

    /** It stops at the first live holder, since there may be one for every executor. */
    boolean isHeld() {
      for (var each = holders.entrySet().iterator(); each.hasNext(); each.remove()) {
        Map.Entry<Connection, Deadline> holder = each.next();
        if (!holder.getValue().hasPassed() && holder.getKey().isOpen()) {
          return true;
        }
      }
      return false;
    }
  }

  private final MapOutputs outputs;
  private final OutputBudget budget;
  private final long minOutputBytes;
  private final Map<Key, Shuffle> shuffles = new HashMap<>();
  private long lastGeneration = IndexEntry.PACKED;
  private long pinnedBytes;
  private int regions;
  private boolean warned;

  public RegionCache(MapOutputs outputs, OutputBudget budget, long minOutputBytes) {
    this.outputs = outputs;
    this.budget = budget;
    this.minOutputBytes = Math.max(1, minOutputBytes);
  }

  synchronized Message.Found lookUp(
      Transport transport, Connection reader, Message.Lookup request) {
    for (int shuffleId : request.released()) {
      Shuffle released = shuffles.get(new Key(transport, shuffleId));
      if (released != null) {
        released.holders.remove(reader);
      }
    }
    Key key = new Key(transport, request.shuffleId());
    Shuffle shuffle = shuffles.computeIfAbsent(key, ignored -> new Shuffle(++lastGeneration));
    List<OutputDescriptor> descriptors = new ArrayList<>();
    for (long mapId : request.mapIds()) {
      OutputDescriptor known = shuffle.descriptors.get(mapId);
      descriptors.add(known != null ? known : publish(key, shuffle, mapId));
    }
    shuffle.holders.remove(reader); // The oldest stay first, where isHeld drops them.
    shuffle.holders.put(reader, Deadline.afterMs(HOLD_MS));
    shuffle.lastUsedNanos = System.nanoTime();
    return new Message.Found(0, shuffle.generation, LEASE_MS, descriptors);
  }

  private OutputDescriptor publish(Key key, Shuffle shuffle, long mapId) {
    try {
      MapOutput output = outputs.open(MapOutputs.OWN, key.shuffleId(), mapId);
      long indexBytes = (output.partitions() + 1L) * IndexEntry.BYTES;
      long bytes = Budget.pinnedSize(output.sizeBytes()) + Budget.pinnedSize(indexBytes);
      if (output.sizeBytes() < minOutputBytes
          || bytes > Math.min(budget.bytes(), Integer.MAX_VALUE)) {
        return OutputDescriptor.Unregistered.NEVER;
      }
      return makeRoom(bytes, shuffle)
          ? register(key, shuffle, mapId, output, (int) indexBytes)
          : OutputDescriptor.Unregistered.NO_ROOM;
    } catch (IOException e) {
      // The reader's request for a WRITE meets the same fault, and is told the cause.
      return OutputDescriptor.Unregistered.NEVER;
    }
  }

  private OutputDescriptor register(
      Key key, Shuffle shuffle, long mapId, MapOutput output, int indexBytes) {
    Region index = null;
    try {
      index = key.transport().allocate(indexBytes, Access.REMOTE_READ);
      long identity = IndexEntry.identity(key.shuffleId(), mapId, shuffle.generation);
      IndexEntries.write(output, identity, 0, output.partitions() + 1, index.memory(), 0);
      Region data = key.transport().register(output.dataFile());
      for (Region region : List.of(index, data)) {
        shuffle.regions.add(region);
        pinnedBytes += Budget.pinnedSize(region.remote().sizeBytes());
        regions++;
      }
      OutputDescriptor.Registered descriptor =
          new OutputDescriptor.Registered(index.remote(), data.remote());
      shuffle.descriptors.put(mapId, descriptor);
      return descriptor;
    } catch (IOException e) {
      if (index != null) {
        index.close();
      }
      if (e instanceof DamagedOutputException) {
        return OutputDescriptor.Unregistered.NEVER;
      } else if (!warned) {
        warned = true;
        LOG.warn(
            "Faro cannot register a map output; such outputs travel by WRITE: {}", e.toString());
      }
      return OutputDescriptor.Unregistered.NO_ROOM;
    }
  }

  private boolean makeRoom(long bytes, Shuffle wanting) {
    while (pinnedBytes + bytes > budget.bytes() || regions + 2 > budget.regions()) {
      Optional<Shuffle> oldest =
          shuffles.values().stream()
              .filter(
                  shuffle -> shuffle != wanting && !shuffle.regions.isEmpty() && !shuffle.isHeld())
              .min(Comparator.comparingLong(shuffle -> shuffle.lastUsedNanos));
      if (oldest.isEmpty()) {
        return false;
      }
      withdrawIf((key, shuffle) -> shuffle == oldest.get());
    }
    return true;
  }

  /**
   * Withdraws shuffles until the rest fits a budget that has shrunk. Leases do not count: a READ
   * that fails is tried again by WRITE.
   */
  public synchronized void fitBudget() {
    while (regions > 0 && (pinnedBytes > budget.bytes() || regions > budget.regions())) {
      Shuffle oldest =
          Collections.min(
              shuffles.values(), Comparator.comparingLong(shuffle -> shuffle.lastUsedNanos));
      withdrawIf((key, shuffle) -> shuffle == oldest);
    }
  }

  /** Spark has removed the shuffle, so leases do not count. */
  public void withdraw(int shuffleId) {
    withdrawIf((key, shuffle) -> key.shuffleId() == shuffleId);
  }

  public void withdrawIdle(long idleMs) {
    long before = System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(idleMs);
    withdrawIf((key, shuffle) -> !shuffle.isHeld() && shuffle.lastUsedNanos - before < 0);
  }

  private synchronized void withdrawIf(BiPredicate<Key, Shuffle> which) {
    for (var entries = shuffles.entrySet().iterator(); entries.hasNext(); ) {
      Map.Entry<Key, Shuffle> entry = entries.next();
      if (which.test(entry.getKey(), entry.getValue())) {
        for (Region region : entry.getValue().regions) {
          pinnedBytes -= Budget.pinnedSize(region.remote().sizeBytes());
          regions--;
          region.close();
        }
        entries.remove();
      }
    }
  }

  @Override
  public void close() {
    withdrawIf((key, shuffle) -> true);
  }
}
