package io.faro.shuffle.combine;

import io.faro.shuffle.memory.RecordCollector;
import io.faro.shuffle.memory.SpillFiles;
import io.faro.shuffle.sort.SortedRuns;
import io.faro.spark.conf.SpillSettings;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Iterator;
import java.util.stream.IntStream;
import org.apache.commons.collections4.iterators.TransformIterator;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import scala.Product2;
import scala.Tuple2;

/**
 * Combines a map task's records, and gives them out by partition. When memory runs out the table
 * goes to disk, and those runs are merged in the end.
 */
public final class MapSideCombiner {
  /** Takes combined records, with rising partitions. */
  public interface Sink {
    void append(int partition, Object key, Object combiner) throws IOException;
  }

  private static final class Stretch {
    final int partition;
    long records;

    Stretch(int partition) {
      this.partition = partition;
    }
  }

  private MapSideCombiner() {}

  public static <K, V, C> void combine(
      scala.collection.Iterator<Product2<K, V>> input,
      ShuffleDependency<K, V, C> dependency,
      TaskContext context,
      SpillSettings limits,
      SpillFiles files,
      Sink sink)
      throws IOException {
    Aggregator<K, V, C> aggregator = dependency.aggregator().get();
    Partitioner partitioner = dependency.partitioner();
    SortedRuns<Tuple2<Integer, K>, C> runs =
        new SortedRuns<>(
            files, run -> store(run, files), Comparator.comparingLong(MapSideCombiner::rank));
    try (RecordCollector<K, V, C, CombiningTable<K, V, C>> collector =
        new RecordCollector<>(
            context,
            limits,
            () ->
                new CombiningTable<>(
                    aggregator.createCombiner(),
                    aggregator.mergeValue(),
                    KeyEquality.SCALA,
                    partitioner.numPartitions() > 1 ? partitioner::getPartition : null),
            false)) {
      collector.collect(input, table -> runs.spill(runOf(table)));
      collector.drain(
          table -> {
            if (runs.isEmpty()) {
              write(table, sink);
            } else {
              write(
                  new MergedCombiners<>(
                      runs.merge(runOf(table)),
                      MapSideCombiner::rank,
                      KeyEquality.SCALA,
                      aggregator.mergeCombiners()),
                  sink);
            }
          });
    }
  }

  /** Each key takes its partition along, since a partitioner may not give the same one twice. */
  private static <K, C> Iterator<Tuple2<Tuple2<Integer, K>, C>> runOf(
      CombiningTable<K, ?, C> table) {
    return IntStream.of(table.byPartition())
        .mapToObj(
            entry -> {
              Tuple2<K, C> record = table.get(entry);
              return new Tuple2<>(new Tuple2<>(table.partition(entry), record._1()), record._2());
            })
        .iterator();
  }

  /** The file holds no partitions. How many records each has stays on the heap. */
  private static <K, C> Iterator<Tuple2<Tuple2<Integer, K>, C>> store(
      Iterator<Tuple2<Tuple2<Integer, K>, C>> run, SpillFiles files) throws IOException {
    ArrayDeque<Stretch> stretches = new ArrayDeque<>();
    Iterator<Tuple2<K, C>> stored =
        files.write(
            new TransformIterator<>(
                run,
                record -> {
                  if (stretches.isEmpty() || stretches.getLast().partition != record._1()._1()) {
                    stretches.add(new Stretch(record._1()._1()));
                  }
                  stretches.getLast().records++;
                  return new Tuple2<>(record._1()._2(), record._2());
                }));
    return new TransformIterator<>(
        stored,
        record -> {
          Stretch first =
              --stretches.getFirst().records == 0 ? stretches.remove() : stretches.getFirst();
          return new Tuple2<>(new Tuple2<>(first.partition, record._1()), record._2());
        });
  }

  private static long rank(Tuple2<Integer, ?> placedKey) {
    return CombiningTable.rank(placedKey._1(), KeyEquality.SCALA.hash(placedKey._2()));
  }

  private static void write(CombiningTable<?, ?, ?> table, Sink sink) throws IOException {
    for (int entry : table.byPartition()) {
      Tuple2<?, ?> record = table.get(entry);
      sink.append(table.partition(entry), record._1(), record._2());
    }
  }

  private static <K, C> void write(Iterator<Tuple2<Tuple2<Integer, K>, C>> merged, Sink sink)
      throws IOException {
    while (merged.hasNext()) {
      Tuple2<Tuple2<Integer, K>, C> record = merged.next();
      sink.append(record._1()._1(), record._1()._2(), record._2());
    }
  }
}
