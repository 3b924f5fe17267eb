package io.faro.shuffle.combine;

import io.faro.shuffle.compat.Scala;
import io.faro.shuffle.heap.HeapGrant;
import io.faro.shuffle.heap.SpillFiles;
import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.Aggregator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;

/** Runs a shuffle's aggregator through {@link CombiningTable}s. */
public final class Combining {
  /** Marks a combiner among the values that go to Spark's aggregation. */
  private record Combined(@Nullable Object combiner) {}

  private Combining() {}

  /**
   * The map side. When memory runs out the table is emptied, so a key may then come again: reducers
   * merge anyway.
   */
  public static <K, V, C> scala.collection.Iterator<Tuple2<K, C>> partially(
      scala.collection.Iterator<Product2<K, V>> input,
      Aggregator<K, V, C> aggregator,
      HeapGrant grant,
      long maxRecords) {
    return new scala.collection.AbstractIterator<Tuple2<K, C>>() {
      private Iterator<Tuple2<K, C>> drained = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        if (!drained.hasNext() && input.hasNext()) {
          CombiningTable<K, V, C> table =
              new CombiningTable<>(aggregator.createCombiner(), aggregator.mergeValue());
          table.fill(input, grant, maxRecords);
          drained = table.drain();
          grant.release();
        }
        return drained.hasNext();
      }

      @Override
      public Tuple2<K, C> next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return drained.next();
      }
    };
  }

  /**
   * The reduce side. When memory runs out, Spark's aggregation, which spills, takes over the table
   * and the rest.
   */
  @SuppressWarnings("unchecked")
  public static <K, C> scala.collection.Iterator<Tuple2<K, C>> fully(
      scala.collection.Iterator<Product2<K, Object>> input,
      ShuffleDependency<K, Object, C> dependency,
      TaskContext context,
      SpillFiles files,
      long maxRecords) {
    Aggregator<K, Object, C> aggregator = dependency.aggregator().get();
    scala.Function1<Object, C> create =
        dependency.mapSideCombine() ? combiner -> (C) combiner : aggregator.createCombiner();
    scala.Function2<C, Object, C> merge =
        dependency.mapSideCombine()
            ? (scala.Function2<C, Object, C>) aggregator.mergeCombiners()
            : aggregator.mergeValue();
    HeapGrant grant = new HeapGrant(context);
    CombiningTable<K, Object, C> table = new CombiningTable<>(create, merge);
    if (table.fill(input, grant, maxRecords)) {
      return Scala.iterator(grant.serve(table, files));
    }
    Iterator<Tuple2<K, C>> drained = table.drain();
    grant.release();
    // The table's keys are distinct and come first, so only `create` ever meets the mark.
    return new Aggregator<K, Object, C>(
            value -> value instanceof Combined marked ? (C) marked.combiner() : create.apply(value),
            merge,
            aggregator.mergeCombiners())
        .combineValuesByKey(
            new scala.collection.AbstractIterator<Product2<K, Object>>() {
              @Override
              public boolean hasNext() {
                return drained.hasNext() || input.hasNext();
              }

              @Override
              public Product2<K, Object> next() {
                if (!drained.hasNext()) {
                  return input.next();
                }
                Tuple2<K, C> entry = drained.next();
                return new Tuple2<>(entry._1(), new Combined(entry._2()));
              }
            },
            context);
  }
}
