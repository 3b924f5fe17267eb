package io.faro.shuffle.sort;

import io.faro.shuffle.memory.RecordCollector;
import io.faro.shuffle.memory.Records;
import io.faro.shuffle.memory.SpillFiles;
import io.faro.spark.conf.SpillSettings;
import io.faro.spark.sort.WordSort;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import org.apache.spark.TaskContext;
import scala.Product2;
import scala.Tuple2;

/** Sorts a reader's records, through sorted runs on disk when it is refused memory. */
public final class RecordSorter<K, C> implements AutoCloseable {
  private final RecordCollector<K, C, C, Buffer<K, C>> collector;
  private final SpillFiles files;

  /** With {@code decodesInput} the input is not on the heap yet. The sorter closes the files. */
  public RecordSorter(
      TaskContext context, SpillSettings limits, SpillFiles files, boolean decodesInput) {
    collector = new RecordCollector<>(context, limits, Buffer::new, decodesInput);
    this.files = files;
  }

  public Iterator<Tuple2<K, C>> sort(
      scala.collection.Iterator<Tuple2<K, C>> input, Comparator<K> ordering) throws IOException {
    SortedRuns<K, C> runs = new SortedRuns<>(files, ordering);
    collector.collect(
        input,
        buffer -> {
          PrefixSort.sort(buffer.records, buffer.size, ordering);
          runs.spill(Arrays.stream(buffer.records, 0, buffer.size).iterator());
        });
    return runs.merge(
        collector.serve(buffer -> PrefixSort.sort(buffer.records, buffer.size, ordering), files));
  }

  @Override
  public void close() {
    collector.close();
    files.close();
  }

  private static final class Buffer<K, C> implements Records<K, C, C> {
    /** The tuple, its slots, and its entries in the radix sort. */
    private static final int RECORD_OVERHEAD_BYTES = 36 + WordSort.BYTES_PER_WORD;

    @SuppressWarnings("unchecked")
    Tuple2<K, C>[] records = (Tuple2<K, C>[]) new Tuple2<?, ?>[64];

    int size;

    @Override
    public int insert(Product2<K, C> record) {
      if (size == records.length) {
        records = Arrays.copyOf(records, 2 * size);
      }
      records[size] = (Tuple2<K, C>) record;
      return size++;
    }

    @Override
    public int size() {
      return size;
    }

    @Override
    public Tuple2<K, C> get(int entry) {
      return records[entry];
    }

    @Override
    public long overheadBytes() {
      return (long) RECORD_OVERHEAD_BYTES * size;
    }
  }
}
