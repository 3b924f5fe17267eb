package io.faro.shuffle.write;

import io.faro.shuffle.combine.Combining;
import io.faro.shuffle.compat.RowChecksums;
import io.faro.shuffle.compat.Scala;
import io.faro.shuffle.compat.SparkInternals;
import io.faro.shuffle.heap.HeapGrant;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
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

/** Writes a map task's records in one pass, to one file in Spark's format. */
final class FaroShuffleWriter<K, V> extends ShuffleWriter<K, V> {
  private static final int RECORDS_PER_REPORT = 4096;

  private final Writers writers;
  private final ShuffleDependency<K, V, Object> dependency;
  private final long mapId;
  private final TaskContext context;
  private final ShuffleWriteMetricsReporter metrics;
  private long[] lengths = new long[0];
  private @Nullable MapStatus status;

  FaroShuffleWriter(
      Writers writers,
      ShuffleDependency<K, V, Object> dependency,
      long mapId,
      TaskContext context,
      ShuffleWriteMetricsReporter metrics) {
    this.writers = writers;
    this.dependency = dependency;
    this.mapId = mapId;
    this.context = context;
    this.metrics = metrics;
  }

  /** Frees its memory and its temporary files itself, however it ends. */
  @Override
  public void write(scala.collection.Iterator<Product2<K, V>> records) throws IOException {
    RowChecksums checksums = RowChecksums.of(dependency);
    try (MapOutputBuilder output =
        new MapOutputBuilder(
            writers, dependency.shuffleId(), dependency.partitioner().numPartitions(), context)) {
      try (RecordAppender appender = RecordAppender.of(dependency.serializer(), output.buffers())) {
        appendAll(
            dependency.mapSideCombine() ? combine(records) : records, appender, checksums, output);
      }
      lengths = output.commit(mapId, metrics);
      Counters counters = new Counters();
      counters.add(Counter.WRITER_OUTPUTS, 1);
      counters.add(Counter.WRITER_SPILLS, output.spills());
      writers.report.accept(counters);
    }
    status =
        SparkInternals.mapStatus(
            writers.env.blockManager().shuffleServerId(), lengths, mapId, checksums.aggregate());
  }

  private scala.collection.Iterator<Product2<K, V>> combine(
      scala.collection.Iterator<Product2<K, V>> records) {
    return Scala.cast(
        Combining.partially(
            records,
            dependency.aggregator().get(),
            new HeapGrant(context),
            writers.spark.forceSpillRecords()));
  }

  private void appendAll(
      scala.collection.Iterator<Product2<K, V>> records,
      RecordAppender appender,
      RowChecksums checksums,
      MapOutputBuilder output)
      throws IOException {
    Partitioner partitioner = dependency.partitioner();
    long spillEvery = Math.max(1, writers.spark.forceSpillRecords());
    long untilSpill = spillEvery;
    while (records.hasNext()) {
      if (untilSpill == 0) {
        output.spill();
        untilSpill = spillEvery;
      }
      int count =
          appendSome(
              records,
              (int) Math.min(RECORDS_PER_REPORT, untilSpill),
              partitioner,
              appender,
              checksums);
      metrics.incRecordsWritten(count);
      untilSpill -= count;
    }
  }

  /**
   * The hot loop is a method of its own that returns often, so the JIT compiles it early and once.
   */
  private static <K, V> int appendSome(
      scala.collection.Iterator<Product2<K, V>> records,
      int most,
      Partitioner partitioner,
      RecordAppender appender,
      RowChecksums checksums)
      throws IOException {
    int count = 0;
    do {
      Product2<K, V> record = records.next();
      K key = record._1();
      V value = record._2();
      int partition = partitioner.getPartition(key);
      checksums.update(partition, key, value);
      appender.append(partition, key, value);
    } while (++count < most && records.hasNext());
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
