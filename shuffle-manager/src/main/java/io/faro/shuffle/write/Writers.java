package io.faro.shuffle.write;

import io.faro.shuffle.compat.RowFormat;
import io.faro.shuffle.conf.Setting;
import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.conf.SparkSettings;
import io.faro.shuffle.format.KryoEncoder;
import io.faro.shuffle.metrics.Counters;
import java.util.function.Consumer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;

/** What an executor's writers share, and the choice between Faro's writer and Spark's. */
public final class Writers {
  final SparkSettings spark;
  final SparkEnv env;
  final IndexShuffleBlockResolver resolver;
  final Consumer<Counters> report;
  final PagePool pages;
  private final boolean enabled;

  public Writers(
      Settings settings,
      SparkEnv env,
      IndexShuffleBlockResolver resolver,
      Consumer<Counters> report) {
    this.spark = settings.spark();
    this.env = env;
    this.resolver = resolver;
    this.report = report;
    // Idle pages are on the heap but outside Spark's accounting, so they also stay a small share of
    // it.
    pages =
        new PagePool(
            Math.min(settings.get(Setting.MAX_BUFFERS) / 2, Runtime.getRuntime().maxMemory() / 10));
    enabled = settings.get(Setting.OWN_WRITER) && spark.streamsConcatenate();
  }

  public boolean canWrite(ShuffleDependency<?, ?, ?> dependency) {
    Serializer serializer = dependency.serializer();
    return enabled
        && (!dependency.mapSideCombine() || KryoEncoder.isUsedBy(serializer))
        && dependency.partitioner().numPartitions() > 0
        && (RowFormat.isUsedBy(serializer) || KryoEncoder.isUsedBy(serializer));
  }

  public <K, V> ShuffleWriter<K, V> create(
      ShuffleDependency<K, V, Object> dependency,
      long mapId,
      TaskContext context,
      ShuffleWriteMetricsReporter metrics) {
    return new FaroShuffleWriter<>(this, dependency, mapId, context, metrics);
  }
}
