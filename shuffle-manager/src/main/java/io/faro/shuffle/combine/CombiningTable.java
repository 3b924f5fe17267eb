package io.faro.shuffle.combine;

import io.faro.shuffle.heap.HeapGrant;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Objects;
import java.util.RandomAccess;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;

/**
 * One combiner for each key, in the order in which keys first came. Entries are dense, and the hash
 * table holds only numbers. So growing it touches no key, and the collector sees few scattered
 * writes.
 */
final class CombiningTable<K, V, C> extends AbstractList<Tuple2<K, C>> implements RandomAccess {
  private static final int FIRST_CAPACITY = 64;
  private static final int MAX_KEYS = 1 << 27;
  private static final int BYTES_PER_CAPACITY = 32;
  private static final int SAMPLED_ENTRIES = 48;

  private final scala.Function1<V, C> create;
  private final scala.Function2<C, V, C> merge;

  /** A key's hash, then its entry's number plus one; or 0. At most half are in use. */
  private long[] slots = new long[2 * FIRST_CAPACITY];

  private @Nullable Object[] entries = new Object[2 * FIRST_CAPACITY];
  private int size;

  private long updates;
  private long sampledAt;
  private long sampledBytes;
  private long bytesPerUpdate;

  public CombiningTable(scala.Function1<V, C> create, scala.Function2<C, V, C> merge) {
    this.create = create;
    this.merge = merge;
  }

  /** Takes records until the input ends, which gives true, or until it may hold no more. */
  public boolean fill(
      scala.collection.Iterator<? extends Product2<K, V>> input, HeapGrant grant, long maxRecords) {
    while (input.hasNext()) {
      Product2<K, V> record = input.next();
      int entry = update(record._1(), record._2());
      if (++updates > sampledAt + sampledAt / 4) {
        sample(entry);
      }
      long bytes =
          sampledBytes
              + (updates - sampledAt) * bytesPerUpdate
              + (long) BYTES_PER_CAPACITY * (entries.length / 2);
      if (!grant.covers(bytes) || size == MAX_KEYS || updates >= maxRecords) {
        return !input.hasNext();
      }
    }
    return true;
  }

  @SuppressWarnings("unchecked")
  private int update(@Nullable K key, V value) {
    int hash = spread(key == null ? 0 : key.hashCode());
    int mask = slots.length - 1;
    int at = hash & mask;
    for (long slot = slots[at]; slot != 0; slot = slots[at]) {
      int entry = (int) slot - 1;
      if ((int) (slot >>> 32) == hash && Objects.equals(key, entries[2 * entry])) {
        entries[2 * entry + 1] = merge.apply((C) entries[2 * entry + 1], value);
        return entry;
      }
      at = (at + 1) & mask;
    }
    entries[2 * size] = key;
    entries[2 * size + 1] = create.apply(value);
    slots[at] = (long) hash << 32 | ++size;
    if (2 * size == entries.length) {
      grow();
    }
    return size - 1;
  }

  /** The keys of one partition agree in the low bits of their hash codes. */
  private static int spread(int hashCode) {
    long mixed = hashCode * 0x9E3779B97F4A7C15L;
    return (int) (((mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L) >>> 32);
  }

  private void grow() {
    entries = Arrays.copyOf(entries, 2 * entries.length);
    long[] larger = new long[2 * slots.length];
    int mask = larger.length - 1;
    for (long slot : slots) {
      if (slot != 0) {
        int at = (int) (slot >>> 32) & mask;
        while (larger[at] != 0) {
          at = (at + 1) & mask;
        }
        larger[at] = slot;
      }
    }
    slots = larger;
  }

  /**
   * Measures evenly spaced entries, and the latest one, which is likely to be that of a hot key.
   */
  private void sample(int latest) {
    int count = Math.min(size, SAMPLED_ENTRIES);
    @Nullable Object[] sample = new Object[2 * count];
    for (int i = 0; i < count; i++) {
      System.arraycopy(entries, 2 * (int) ((2L * i + 1) * size / (2L * count)), sample, 2 * i, 2);
    }
    long bytes =
        SizeEstimator.estimate(sample) * size / count
            + (count < size ? SizeEstimator.estimate(entries[2 * latest + 1]) : 0);
    bytesPerUpdate = Math.max(0, (bytes - sampledBytes) / (updates - sampledAt) + 1);
    sampledBytes = bytes;
    sampledAt = updates;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  @SuppressWarnings("unchecked")
  public Tuple2<K, C> get(int entry) {
    return new Tuple2<>((K) entries[2 * entry], (C) entries[2 * entry + 1]);
  }

  /**
   * Hands each entry out once and forgets it, so that memory shrinks as the next holder's grows.
   */
  public Iterator<Tuple2<K, C>> drain() {
    slots = new long[0];
    return new Iterator<>() {
      private int next;

      @Override
      public boolean hasNext() {
        return next < size;
      }

      @Override
      public Tuple2<K, C> next() {
        Tuple2<K, C> record = get(Objects.checkIndex(next, size));
        Arrays.fill(entries, 2 * next, 2 * ++next, null);
        if (next == size) {
          entries = new Object[0];
        }
        return record;
      }
    };
  }
}
