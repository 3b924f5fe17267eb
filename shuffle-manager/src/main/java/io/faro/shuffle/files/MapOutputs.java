package io.faro.shuffle.files;

import io.faro.spark.conf.SparkSettings;
import io.faro.transport.Budget;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** A bounded cache of open map outputs, by map id, with second-chance eviction. Thread-safe. */
public final class MapOutputs implements AutoCloseable {
  /** Stands for this executor's own folders. */
  public static final List<String> OWN = List.of();

  private final OutputFiles.Locator locator;
  private final SparkSettings spark;
  private final Budget budget;
  private final LongObjectHashMap<MapOutput> byMapId = new LongObjectHashMap<>();
  private final Set<MapOutput> oldestFirst = new LinkedHashSet<>();
  private int capacity;

  /** The time of the last {@link #closeIdle}, which spares each block a look at the clock. */
  private long nowNanos = System.nanoTime();

  public MapOutputs(OutputFiles.Locator locator, SparkSettings spark, Budget budget, int capacity) {
    this.budget = budget;
    this.locator = locator;
    this.spark = spark;
    this.capacity = capacity;
  }

  public MapOutput open(List<String> dirs, int shuffleId, long mapId) throws IOException {
    synchronized (this) {
      MapOutput cached = byMapId.get(mapId);
      // A migrated output keeps its map id and changes its folders.
      if (cached != null && cached.shuffleId == shuffleId && Objects.equals(cached.dirs, dirs)) {
        cached.recentlyUsed = true;
        cached.lastUsedNanos = nowNanos;
        return cached;
      }
    }
    MapOutput opened =
        new MapOutput(
            dirs, shuffleId, mapId, locator.locate(dirs, shuffleId, mapId), spark, budget);
    admit(opened).forEach(MapOutput::close);
    return opened;
  }

  /** See {@link OutputFiles.Locator#diskOf}. */
  public int diskOf(int shuffleId, long mapId, boolean ofIndex) {
    // Without stored checksums, index entries are worked out from the data.
    return locator.diskOf(shuffleId, mapId, ofIndex && spark.checksumsEnabled());
  }

  /** Returns what has to go, to be unmapped outside the lock. */
  private synchronized List<MapOutput> admit(MapOutput output) {
    List<MapOutput> evicted = new ArrayList<>();
    output.lastUsedNanos = nowNanos;
    MapOutput replaced = byMapId.put(output.mapId, output);
    if (replaced != null) {
      oldestFirst.remove(replaced);
      evicted.add(replaced);
    }
    oldestFirst.add(output);
    while (oldestFirst.size() > capacity) {
      MapOutput oldest = oldestFirst.iterator().next();
      oldestFirst.remove(oldest);
      if (oldest.recentlyUsed) {
        oldest.recentlyUsed = false;
        oldestFirst.add(oldest);
      } else {
        evicted.add(byMapId.remove(oldest.mapId));
      }
    }
    return evicted;
  }

  public synchronized int size() {
    return oldestFirst.size();
  }

  public void forget(int shuffleId) {
    remove(output -> output.shuffleId == shuffleId).forEach(MapOutput::close);
  }

  /** Unmaps the windows that were not used since the last call, and drops idle outputs. */
  public void closeIdle(long idleMs) {
    long before;
    List<MapOutput> all;
    synchronized (this) {
      before = nowNanos - TimeUnit.MILLISECONDS.toNanos(idleMs);
      nowNanos = System.nanoTime();
      all = List.copyOf(oldestFirst);
    }
    all.forEach(MapOutput::unmapIfIdle);
    remove(output -> output.lastUsedNanos - before < 0).forEach(MapOutput::close);
  }

  private synchronized List<MapOutput> remove(Predicate<MapOutput> which) {
    List<MapOutput> removed = oldestFirst.stream().filter(which).toList();
    for (MapOutput output : removed) {
      oldestFirst.remove(output);
      byMapId.remove(output.mapId);
    }
    return removed;
  }

  @Override
  public synchronized void close() {
    capacity = 0;
    remove(output -> true).forEach(MapOutput::close);
  }
}
