package io.faro.shuffle.combine;

import io.faro.shuffle.memory.RecordCollector;
import io.faro.shuffle.memory.SpillFiles;
import io.faro.shuffle.sort.SortedRuns;
import io.faro.spark.conf.SpillSettings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.Aggregator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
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
    return onHeap != null ? onHeap : new Merged(runs.merge(Collections.emptyIterator()));
  }

  private int hash(K key) {
    return CombiningTable.spread(equality.hash(key));
  }

  @Override
  public void close() {
    collector.close();
    files.close();
  }

  /** Merges the combiners of equal keys, in records that come in the order of their hashes. */
  private final class Merged implements Iterator<Tuple2<K, C>> {
    private final Iterator<Tuple2<K, C>> sorted;
    private final List<Tuple2<K, C>> sameHash = new ArrayList<>();
    private @Nullable Tuple2<K, C> ahead;
    private int aheadHash;

    Merged(Iterator<Tuple2<K, C>> sorted) {
      this.sorted = sorted;
      advance();
    }

    private void advance() {
      ahead = sorted.hasNext() ? sorted.next() : null;
      aheadHash = ahead == null ? 0 : hash(ahead._1());
    }

    @Override
    public boolean hasNext() {
      return !sameHash.isEmpty() || ahead != null;
    }

    @Override
    public Tuple2<K, C> next() {
      if (sameHash.isEmpty()) {
        for (int hash = aheadHash; ahead != null && aheadHash == hash; advance()) {
          absorb(ahead);
        }
      }
      if (sameHash.isEmpty()) {
        throw new NoSuchElementException();
      }
      return sameHash.remove(sameHash.size() - 1);
    }

    private void absorb(Tuple2<K, C> record) {
      for (int i = 0; i < sameHash.size(); i++) {
        Tuple2<K, C> earlier = sameHash.get(i);
        if (equality.same(record._1(), earlier._1())) {
          sameHash.set(
              i, new Tuple2<>(earlier._1(), mergeCombiners.apply(earlier._2(), record._2())));
          return;
        }
      }
      sameHash.add(record);
    }
  }
}
