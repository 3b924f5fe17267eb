package io.faro.shuffle.combine;

import io.faro.shuffle.memory.RecordCollector;
import io.faro.spark.conf.SpillSettings;
import java.io.IOException;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import scala.Product2;
import scala.Tuple2;

/**
 * Combines a map task's records. When memory runs out the table is written out and starts empty, so
 * a key may come more than once. Reducers merge those anyway.
 */
public final class MapSideCombiner {
  /** Takes combined records, on any thread of the task but on one at a time. */
  public interface Sink {
    void append(int partition, Object key, Object combiner) throws IOException;
  }

  /**
   * Up to here, records leave in the order in which they lie on the heap, which is fastest. Above
   * it they leave by partition, so that the writer needs little memory however many there are.
   */
  private static final int FEW_PARTITIONS = 32;

  private MapSideCombiner() {}

  public static <K, V, C> void combine(
      scala.collection.Iterator<Product2<K, V>> input,
      ShuffleDependency<K, V, C> dependency,
      TaskContext context,
      SpillSettings limits,
      Sink sink)
      throws IOException {
    Aggregator<K, V, C> aggregator = dependency.aggregator().get();
    Partitioner partitioner = dependency.partitioner();
    int partitions = partitioner.numPartitions();

    RecordCollector.Overflow<CombiningTable<K, V, C>> writeOut =
        table -> {
          // Neighbouring integers compress better, and Spark writes them in that order too.
          int[] order =
              partitions > FEW_PARTITIONS || table.hasIntegerKeys() ? table.byPartition() : null;
          for (int i = 0; i < table.size(); i++) {
            int entry = order == null ? i : order[i];
            Tuple2<K, C> record = table.get(entry);
            sink.append(table.partition(entry), record._1(), record._2());
          }
        };
    try (RecordCollector<K, V, C, CombiningTable<K, V, C>> collector =
        new RecordCollector<>(
            context,
            limits,
            () ->
                new CombiningTable<>(
                    aggregator.createCombiner(),
                    aggregator.mergeValue(),
                    KeyEquality.SCALA,
                    partitions > 1 ? partitioner::getPartition : null),
            false)) {
      collector.collect(input, writeOut);
      collector.drain(writeOut);
    }
  }
}
