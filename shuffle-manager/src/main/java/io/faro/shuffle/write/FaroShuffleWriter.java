package io.faro.shuffle.write;

import io.faro.shuffle.combine.MapSideCombiner;
import io.faro.shuffle.format.RecordFormat;
import io.faro.shuffle.memory.SpillFiles;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.SpillSettings;
import java.io.IOException;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;

/** Writes a map task's records in one pass, to one data file with Spark's index. */
final class FaroShuffleWriter<K, V> extends ShuffleWriter<K, V> {
  private static final int RECORDS_PER_REPORT = 4096;

  private final WriterFactory writers;
  private final ShuffleDependency<K, V, Object> dependency;
  private final RecordFormat format;
  private final Arena.Funding funding;
  private final long mapId;
  private final TaskContext context;
  private final ShuffleWriteMetricsReporter metrics;
  private long[] lengths = new long[0];
  private @Nullable MapStatus status;

  FaroShuffleWriter(
      WriterFactory writers,
      ShuffleDependency<K, V, Object> dependency,
      RecordFormat format,
      Arena.Funding funding,
      long mapId,
      TaskContext context,
      ShuffleWriteMetricsReporter metrics) {
    this.writers = writers;
    this.dependency = dependency;
    this.format = format;
    this.funding = funding;
    this.mapId = mapId;
    this.context = context;
    this.metrics = metrics;
  }

  /** Frees its memory and its temporary files itself, however it ends. */
  @Override
  public void write(scala.collection.Iterator<Product2<K, V>> records) throws IOException {
    long rowChecksum;
    long[] sizesToPlanWith;
    Counters counters = new Counters();
    try (MapOutputBuilder output =
        new MapOutputBuilder(writers, dependency, format, funding, mapId, context)) {
      if (dependency.mapSideCombine()) {
        combine(records, output, counters);
      } else {
        while (records.hasNext()) {
          metrics.incRecordsWritten(appendSome(records, dependency.partitioner(), output));
        }
      }
      rowChecksum = output.rowChecksum();
      lengths = output.commit(metrics);
      sizesToPlanWith = output.sparksLengths(lengths);

      counters.add(Counter.WRITER_OUTPUTS, 1);
      counters.add(Counter.WRITER_SPILLS, output.spills());
      writers.report.accept(counters);
    }
    status =
        SparkInternals.mapStatus(
            writers.env.blockManager().shuffleServerId(), sizesToPlanWith, mapId, rowChecksum);
  }

  private void combine(
      scala.collection.Iterator<Product2<K, V>> records, MapOutputBuilder output, Counters counters)
      throws IOException {
    SpillSettings limits = writers.spark.spills();
    try (SpillFiles files =
        new SpillFiles(
            writers.env,
            dependency.serializer(),
            limits,
            context,
            () -> counters.add(Counter.WRITER_SPILLS, 1))) {
      MapSideCombiner.combine(
          records,
          dependency,
          context,
          limits,
          files,
          (partition, key, combiner) -> {
            output.append(partition, key, combiner);
            metrics.incRecordsWritten(1);
          });
    }
  }

  /** The hot loop is a method that returns often, so the JIT compiles it early and once. */
  private static <K, V> int appendSome(
      scala.collection.Iterator<Product2<K, V>> records,
      Partitioner partitioner,
      MapOutputBuilder output)
      throws IOException {
    int count = 0;
    do {
      Product2<K, V> record = records.next();
      K key = record._1();
      output.append(partitioner.getPartition(key), key, record._2());
    } while (++count < RECORDS_PER_REPORT && records.hasNext());
    return count;
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    return Option.apply(success ? status : null);
  }

  @Override
  public long[] getPartitionLengths() {
    return lengths;
  }
}
