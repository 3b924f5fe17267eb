package io.faro.shuffle.read;

import io.faro.shuffle.combine.Combining;
import io.faro.shuffle.compat.Scala;
import io.faro.shuffle.compat.SparkInternals;
import io.faro.shuffle.conf.SparkSettings;
import io.faro.shuffle.fetch.BlockSources;
import io.faro.shuffle.fetch.FetchTask;
import io.faro.shuffle.fetch.OneSidedBlocks;
import io.faro.shuffle.fetch.OwnerBlocks;
import io.faro.shuffle.heap.HeapGrant;
import io.faro.shuffle.heap.SpillFiles;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.sort.RecordSorter;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple3;

/**
 * Reads one task's part of a shuffle: the one-sided blocks, then those that went to TCP from the
 * start, which are fetched meanwhile, and last those that fell back on the way.
 */
public final class FaroShuffleReader<K, C> implements ShuffleReader<K, C> {
  private final BlockSources sources;
  private final SparkEnv env;
  private final ShuffleDependency<K, Object, C> dependency;
  private final BlockRequest request;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final Consumer<Counters> report;

  public FaroShuffleReader(
      BlockSources sources,
      SparkEnv env,
      ShuffleDependency<K, Object, C> dependency,
      BlockRequest request,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      Consumer<Counters> report) {
    this.sources = sources;
    this.env = env;
    this.dependency = dependency;
    this.request = request;
    this.context = context;
    this.metrics = metrics;
    this.report = report;
  }

  @Override
  public scala.collection.Iterator<Product2<K, C>> read() {
    Counters counters = new Counters();
    // Listeners run last to first, so this one sees what the others have counted.
    context.addTaskCompletionListener((TaskCompletionListener) ignored -> report.accept(counters));
    scala.collection.Iterator<Product2<K, C>> records = Scala.cast(new Fetch(counters).records);
    if (dependency.aggregator().isEmpty() && dependency.keyOrdering().isEmpty()) {
      return records;
    }
    long maxRecords = sources.settings().spark().forceSpillRecords();
    if (dependency.aggregator().isDefined()) {
      // As in Spark, combiners spill through the default serialiser: the shuffle's may know only
      // values.
      SpillFiles files = new SpillFiles(env, env.serializer(), context, counters);
      records =
          Scala.cast(Combining.fully(Scala.cast(records), dependency, context, files, maxRecords));
    }
    if (dependency.keyOrdering().isDefined()) {
      SpillFiles files = new SpillFiles(env, dependency.serializer(), context, counters);
      try {
        records =
            Scala.cast(
                Scala.iterator(
                    RecordSorter.<K, C>sort(
                        Scala.cast(records),
                        dependency.keyOrdering().get(),
                        new HeapGrant(context),
                        files,
                        maxRecords)));
      } catch (IOException e) {
        throw SparkInternals.raise(e);
      }
    }
    return new InterruptibleIterator<>(context, records);
  }

  private List<OwnerBlocks> locateBlocks(boolean merge) {
    List<OwnerBlocks> owners = new ArrayList<>();
    var located =
        env.mapOutputTracker()
            .getMapSizesByExecutorId(
                request.shuffleId(),
                request.startMapIndex(),
                request.endMapIndex(),
                request.startPartition(),
                request.endPartition());
    while (located.hasNext()) {
      var owner = located.next();
      List<Tuple3<BlockId, Object, Object>> blocks = new ArrayList<>(owner._2().size());
      for (var each = owner._2().iterator(); each.hasNext(); ) {
        blocks.add(each.next());
      }
      owners.add(new OwnerBlocks(owner._1(), request.shuffleId(), blocks, merge));
    }
    return owners;
  }

  /** One pass over the blocks, and its clean-up. */
  private final class Fetch {
    private final SparkSettings spark = sources.settings().spark();
    private final ArrayDeque<RecordSource> queued = new ArrayDeque<>();
    private final AtomicBoolean finished = new AtomicBoolean();
    private final Counters counters;
    private final boolean batch;
    private final FetchTask task;
    private final OneSidedBlocks blocks;
    private final DecodedRecords decoded;
    private final RecordIterator records;

    Fetch(Counters counters) {
      this.counters = counters;
      boolean joined =
          spark.streamsConcatenate()
              && dependency.serializer().supportsRelocationOfSerializedObjects();
      batch =
          joined
              && SortShuffleManager.canUseBatchFetch(
                  request.startPartition(), request.endPartition(), context);
      task = new FetchTask(sources, counters, metrics, context::killTaskIfInterrupted, batch);
      blocks =
          new OneSidedBlocks(task, env.executorId(), request.shuffleId(), locateBlocks(joined));
      BlockId anyBlock = new ShuffleBlockId(request.shuffleId(), 0, 0);
      decoded =
          new DecodedRecords(
              blocks,
              spark,
              dependency.serializer(),
              joined,
              stored -> env.serializerManager().wrapStream(anyBlock, stored));
      records = new RecordIterator(this::nextSource, context, metrics, this::finish);
      context.addTaskCompletionListener((TaskCompletionListener) ignored -> finish());
      queued.add(decoded);
      queueTcp();
    }

    private @Nullable RecordSource nextSource() {
      queueTcp();
      return queued.poll();
    }

    private void queueTcp() {
      var left = task.takeLeftToTcp();
      if (!left.isEmpty()) {
        queued.add(
            new TcpRecords(
                left, env, spark, dependency.serializer(), batch, context, metrics, counters));
      }
    }

    private void finish() {
      if (!finished.getAndSet(true)) {
        blocks.close();
        task.flushMetrics();
        records.reportRecords();
        context.taskMetrics().mergeShuffleReadMetrics();
        decoded.close();
      }
    }
  }
}
