package io.faro.shuffle.write;

import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.format.RecordFormat;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.spark.conf.SparkSettings;
import io.faro.spark.memory.IdleMemory;
import java.io.IOException;
import java.util.function.Consumer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;

/** What an executor's writers share, and the choice between Faro's writer and Spark's. */
public final class WriterFactory {
  /** Opens a map output that this executor has committed. */
  public interface OwnOutputs {
    MapOutput open(int shuffleId, long mapId) throws IOException;
  }

  final SparkSettings spark;
  final OwnOutputs ownOutputs;
  final SparkEnv env;
  final IndexShuffleBlockResolver resolver;
  final Consumer<Counters> report;
  final PagePool pages;
  final IdleMemory idleMemory;
  private final boolean enabled;

  public WriterFactory(
      Settings settings,
      SparkEnv env,
      IndexShuffleBlockResolver resolver,
      OwnOutputs ownOutputs,
      Consumer<Counters> report) {
    this.ownOutputs = ownOutputs;
    this.spark = settings.spark();
    this.env = env;
    this.resolver = resolver;
    this.report = report;
    idleMemory =
        new IdleMemory(
            env.memoryManager(),
            env.conf().getInt("spark.executor.cores", Runtime.getRuntime().availableProcessors()));
    pages =
        new PagePool(
            Math.min(settings.get(Setting.MAX_BUFFERS) / 2, Runtime.getRuntime().maxMemory() / 16));
    // Faro's writer gives a codec its bytes late and all at once, which wastes the codec's threads.
    enabled =
        settings.get(Setting.OWN_WRITER) && spark.streamsConcatenate() && !spark.codecHasThreads();
  }

  public boolean canWrite(ShuffleHandle handle, TaskContext context) {
    if (handle instanceof SerializedShuffleHandle
        && context.taskMemoryManager().getTungstenMemoryMode() == MemoryMode.OFF_HEAP) {
      return false; // Spark's writer takes its pages off the heap, where Faro's cannot.
    }
    ShuffleDependency<?, ?, ?> dependency = SparkInternals.dependency(handle);
    return enabled
        && dependency.partitioner().numPartitions() > 0
        && RecordFormat.of(dependency.serializer())
            .filter(format -> format.storesAnyObjects() || !dependency.mapSideCombine())
            .isPresent();
  }

  /** Call it only if {@link #canWrite}. */
  public <K, V> ShuffleWriter<K, V> create(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    ShuffleDependency<K, V, Object> dependency = SparkInternals.dependency(handle);
    Arena.Funding funding =
        handle instanceof BypassMergeSortShuffleHandle
            ? Arena.Funding.BYPASS
            : dependency.mapSideCombine() ? Arena.Funding.LEAST : Arena.Funding.EXECUTION_MEMORY;
    return new FaroShuffleWriter<>(
        this,
        dependency,
        RecordFormat.of(dependency.serializer()).orElseThrow(),
        funding,
        mapId,
        context,
        metrics);
  }

  /** One of Spark's writers, such that the checksums which it stores can be relied on. */
  public <K, V> ShuffleWriter<K, V> adopt(
      ShuffleWriter<K, V> writer, ShuffleHandle handle, long mapId, TaskContext context) {
    return handle instanceof SerializedShuffleHandle
            && spark.checksumsEnabled()
            && spark.mergeEncodesAnew()
        ? new ChecksumRepair<>(writer, this, handle.shuffleId(), mapId, context)
        : writer;
  }
}
