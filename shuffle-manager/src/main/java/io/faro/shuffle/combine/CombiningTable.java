package io.faro.shuffle.combine;

import io.faro.shuffle.memory.Records;
import io.faro.spark.sort.WordSort;
import java.util.Arrays;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;

/**
 * One combiner for each key and partition, in the order in which keys first came. Entries are
 * dense, and the hash table holds only numbers. So growing it touches no key, and the collector
 * sees few scattered writes.
 */
final class CombiningTable<K, V, C> implements Records<K, V, C> {
  private static final int FIRST_CAPACITY = 64;

  private final scala.Function1<V, C> create;
  private final scala.Function2<C, V, C> merge;
  private final KeyEquality equality;
  private final @Nullable ToIntFunction<K> partitioner;

  /** A key's hash, then its entry's number plus one; or 0. At most half are in use. */
  private long[] slots = new long[2 * FIRST_CAPACITY];

  private @Nullable Object[] entries = new Object[2 * FIRST_CAPACITY];
  private int[] partitions;
  private int size;

  /** Without a partitioner, all keys are in partition 0. */
  CombiningTable(
      scala.Function1<V, C> create,
      scala.Function2<C, V, C> merge,
      KeyEquality equality,
      @Nullable ToIntFunction<K> partitioner) {
    this.create = create;
    this.merge = merge;
    this.equality = equality;
    this.partitioner = partitioner;
    partitions = new int[partitioner == null ? 0 : FIRST_CAPACITY];
  }

  @Override
  @SuppressWarnings("unchecked")
  public int insert(Product2<K, V> record) {
    K key = record._1();
    int partition = partitioner == null ? 0 : partitioner.applyAsInt(key);
    // The same key in another partition gets another hash, and so an entry of its own.
    int hash = spread(equality.hash(key)) + partition * 0x9E3779B9;
    int mask = slots.length - 1;
    int at = hash & mask;
    for (long slot = slots[at]; slot != 0; slot = slots[at]) {
      int entry = (int) slot - 1;
      if ((int) (slot >>> 32) == hash && equality.same(key, entries[2 * entry])) {

        entries[2 * entry + 1] = merge.apply((C) entries[2 * entry + 1], record._2());
        return entry;
      }
      at = (at + 1) & mask;
    }
    entries[2 * size] = key;
    entries[2 * size + 1] = create.apply(record._2());
    if (partitioner != null) {
      partitions[size] = partition;
    }
    slots[at] = (long) hash << 32 | ++size;
    if (2 * size == entries.length) {
      grow();
    }
    return size - 1;
  }

  /** The keys of one partition agree in the low bits of their hash codes. */
  static int spread(int hashCode) {
    long mixed = hashCode * 0x9E3779B97F4A7C15L;
    return (int) (((mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L) >>> 32);
  }

  private void grow() {
    entries = Arrays.copyOf(entries, 2 * entries.length);
    partitions = Arrays.copyOf(partitions, 2 * partitions.length);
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

  @Override
  public int size() {
    return size;
  }

  @Override
  @SuppressWarnings("unchecked")
  public Tuple2<K, C> get(int entry) {
    return new Tuple2<>((K) entries[2 * entry], (C) entries[2 * entry + 1]);
  }

  int partition(int entry) {
    return partitioner == null ? 0 : partitions[entry];
  }

  /**
   * Growing needs the old arrays beside the new, which is why a reference counts as 8 bytes.
   * Sorting takes the place of the slots.
   */
  @Override
  public long overheadBytes() {
    return Math.max(8L * slots.length, (long) WordSort.BYTES_PER_WORD * size)
        + 8L * entries.length
        + 4L * partitions.length;
  }

  /** The entries' numbers by rising hash. It sorts in place, so nothing can be inserted after. */
  IntStream byHash() {
    int count = 0;
    for (long slot : slots) {
      if (slot != 0) {
        slots[count++] = slot;
      }
    }
    Arrays.sort(slots, 0, count);
    return Arrays.stream(slots, 0, count).mapToInt(slot -> (int) slot - 1);
  }

  /** Where a key stands in the order of {@link #byPartition}. */
  static long rank(int partition, int hash) {
    return ((long) partition << Integer.SIZE) + hash;
  }

  /**
   * The entries' numbers by partition, and within each by hash. Neighbouring keys then compress as
   * well as in Spark. Nothing can be inserted after.
   */
  int[] byPartition() {
    slots = new long[0];
    int[] order = IntStream.range(0, size).toArray();
    WordSort sort = new WordSort(order, size);

    for (int entry = 0; entry < size; entry++) {
      sort.words[entry] = rank(partition(entry), equality.hash(entries[2 * entry]));
    }
    sort.sort(0, size);
    return order;
  }
}
