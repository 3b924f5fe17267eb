package io.faro.shuffle.sort;

import io.faro.shuffle.heap.HeapGrant;
import io.faro.shuffle.heap.SpillFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import scala.Tuple2;

/** Sorts a task's records, through sorted runs on disk when it is refused memory. */
public final class RecordSorter {
  /** The tuple, its slots, and its entries in the radix sort. */
  private static final int RECORD_OVERHEAD_BYTES = 56;

  private static final int MAX_RECORDS = 1 << 29;

  private RecordSorter() {}

  @SuppressWarnings("unchecked")
  private static <K, C> Tuple2<K, C>[] newArray() {
    return (Tuple2<K, C>[]) new Tuple2<?, ?>[64];
  }

  /** A run ends after {@code maxRecords} even if there is memory. */
  public static <K, C> Iterator<Tuple2<K, C>> sort(
      scala.collection.Iterator<Tuple2<K, C>> input,
      Comparator<K> ordering,
      HeapGrant grant,
      SpillFiles files,
      long maxRecords)
      throws IOException {
    List<Iterator<Tuple2<K, C>>> runs = new ArrayList<>();
    HeapSizes keySizes = new HeapSizes();
    HeapSizes valueSizes = new HeapSizes();
    Tuple2<K, C>[] records = newArray();
    int count = 0;
    long bytes = 0;
    while (input.hasNext()) {
      Tuple2<K, C> record = input.next();
      if (count == records.length) {
        records = Arrays.copyOf(records, 2 * count);
      }
      records[count++] = record;
      bytes += RECORD_OVERHEAD_BYTES + keySizes.of(record._1()) + valueSizes.of(record._2());
      if (!grant.covers(bytes) || count >= Math.min(maxRecords, MAX_RECORDS)) {
        PrefixSort.sort(records, count, ordering);
        runs.add(grant.moveToDisk(Arrays.asList(records).subList(0, count), files));
        records = newArray();
        count = 0;
        bytes = 0;
        grant.release();
      }
    }
    PrefixSort.sort(records, count, ordering);
    runs.add(grant.serve(Arrays.asList(records).subList(0, count), files));
    return runs.size() == 1 ? runs.get(0) : new MergedRuns<>(runs, ordering);
  }
}
