package io.faro.soak.shuffle.job;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.spark.api.java.JavaPairRDD;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Reduces a result to a line. Every record counts, and for a sort the order of the keys counts too.
 * Where partitions end does not, since Spark samples that.
 */
final class Digest implements Serializable {
  private static final long serialVersionUID = 1;
  private static final long BASE = 0x9E3779B97F4A7C15L;

  private final int partition;
  private long count;
  private long sum;

  /** A polynomial in {@link #BASE}, so that the digests of consecutive parts can be joined. */
  private long keyOrder;

  private long baseToCount = 1;

  private Digest(int partition) {
    this.partition = partition;
  }

  /** Runs the job, with its last stage coalesced to {@code tasks} unless that is 0. */
  static String of(JavaPairRDD<?, ?> result, boolean sorted, int tasks) {
    var parts =
        result.mapPartitionsWithIndex((index, pairs) -> List.of(of(index, pairs)).iterator(), true);
    return join((tasks == 0 ? parts : parts.coalesce(tasks)).collect(), sorted);
  }

  static Digest of(int partition, Iterator<? extends Tuple2<?, ?>> pairs) {
    Digest digest = new Digest(partition);
    while (pairs.hasNext()) {
      Tuple2<?, ?> pair = pairs.next();
      long key = hash(pair._1());
      digest.count++;
      digest.sum += mix(key * BASE + hash(pair._2()));
      digest.keyOrder = digest.keyOrder * BASE + key;
      digest.baseToCount *= BASE;
    }
    return digest;
  }

  static String join(List<Digest> parts, boolean sorted) {
    List<Digest> inOrder = new ArrayList<>(parts);
    inOrder.sort(Comparator.comparingInt(part -> part.partition));
    Digest all = new Digest(0);
    for (Digest part : inOrder) {
      all.count += part.count;
      all.sum += part.sum;
      all.keyOrder = all.keyOrder * part.baseToCount + part.keyOrder;
    }
    return "%d records %016x".formatted(all.count, all.sum)
        + (sorted ? " in order %016x".formatted(all.keyOrder) : "");
  }

  /** Unlike hashCode, it tells 1 from 1L and "Aa" from "BB". A group's order does not count. */
  static long hash(@Nullable Object thing) {
    if (thing == null) {
      return 1;
    } else if (thing instanceof Long number) {
      return mix(number);
    } else if (thing instanceof byte[] bytes) {
      CRC32C checksum = new CRC32C();
      checksum.update(bytes);
      return mix(((long) bytes.length << 32) + checksum.getValue());
    } else if (thing instanceof SparseValue sparse) {
      return mix(sparse.content());
    } else if (thing instanceof SharedObjectValue sharing) {
      return mix(sharing.content());
    } else if (thing instanceof Tuple2<?, ?> pair) {
      return mix(hash(pair._1()) * BASE + hash(pair._2()));
    } else if (thing instanceof Iterable<?> group) {
      long total = 0;
      for (Object member : group) {
        total += hash(member);
      }
      return mix(total);
    }
    return hash((thing.getClass().getName() + thing).getBytes(StandardCharsets.UTF_8));
  }

  private static long mix(long bits) {
    long mixed = (bits + BASE) * 0xBF58476D1CE4E5B9L;
    mixed = (mixed ^ (mixed >>> 29)) * 0x94D049BB133111EBL;
    return mixed ^ (mixed >>> 32);
  }
}
