package io.faro.shuffle.combine;

import io.faro.shuffle.memory.RecordCollector;
import io.faro.shuffle.memory.SpillFiles;
import io.faro.shuffle.sort.SortedRuns;
import io.faro.spark.conf.SpillSettings;
import java.io.IOException;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import org.apache.spark.Aggregator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import scala.Product2;
import scala.Tuple2;

/**
 * Combines a reader's records. When memory runs out the table goes to disk in the order of its
 * hashes, and those runs are merged in the end.
 */
public final class ReduceSideCombiner<K, C> implements AutoCloseable {
  private final RecordCollector<K, Object, C, CombiningTable<K, Object, C>> collector;
  private final scala.Function2<C, C, C> mergeCombiners;
  private final KeyEquality equality;
  private final SpillFiles files;

  /** The combiner closes the files. */
  @SuppressWarnings("unchecked")
  public ReduceSideCombiner(
      ShuffleDependency<K, Object, C> dependency,
      KeyEquality equality,
      TaskContext context,
      SpillSettings limits,
      SpillFiles files) {
    Aggregator<K, Object, C> aggregator = dependency.aggregator().get();
    mergeCombiners = aggregator.mergeCombiners();
    scala.Function1<Object, C> create =
        dependency.mapSideCombine() ? combiner -> (C) combiner : aggregator.createCombiner();
    scala.Function2<C, Object, C> merge =
        dependency.mapSideCombine()
            ? (scala.Function2<C, Object, C>) mergeCombiners
            : aggregator.mergeValue();
    collector =
        new RecordCollector<>(
            context, limits, () -> new CombiningTable<>(create, merge, equality, null), true);
    this.equality = equality;
    this.files = files;
  }

  public Iterator<Tuple2<K, C>> combine(scala.collection.Iterator<Product2<K, Object>> input)
      throws IOException {
    SortedRuns<K, C> runs = new SortedRuns<>(files, Comparator.comparingInt(this::hash));
    collector.collect(input, table -> runs.spill(table.byHash().mapToObj(table::get).iterator()));
    // Merged combiners can be far larger than their parts, so the merge gets the heap to itself.
    Iterator<Tuple2<K, C>> onHeap = collector.serveUnlessSpilled(files);
    return onHeap != null
        ? onHeap
        : new MergedCombiners<>(
            runs.merge(Collections.emptyIterator()), this::hash, equality, mergeCombiners);
  }

  private int hash(K key) {
    return CombiningTable.spread(equality.hash(key));
  }

  @Override
  public void close() {
    collector.close();
    files.close();
  }
}
