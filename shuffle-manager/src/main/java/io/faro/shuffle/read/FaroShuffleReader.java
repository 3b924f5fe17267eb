package io.faro.shuffle.read;

import io.faro.shuffle.combine.KeyEquality;
import io.faro.shuffle.combine.ReduceSideCombiner;
import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.fetch.FallbackRanges;
import io.faro.shuffle.fetch.FetchContext;
import io.faro.shuffle.fetch.Holders;
import io.faro.shuffle.fetch.OneSidedBlockSource;
import io.faro.shuffle.fetch.OwnerBlocks;
import io.faro.shuffle.fetch.TcpBlockSource;
import io.faro.shuffle.memory.SpillFiles;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.sort.RecordSorter;
import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.SparkSettings;
import io.faro.spark.conf.SpillSettings;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple3;

/**
 * Reads one task's part of a shuffle: the one-sided blocks, then those that went to TCP from the
 * start, which are fetched meanwhile, and last those that fell back on the way.
 */
public final class FaroShuffleReader<K, C> implements ShuffleReader<K, C> {
  private final ExecutorFetchResources shared;
  private final SparkEnv env;
  private final ShuffleDependency<K, Object, C> dependency;
  private final BlockRequest request;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final TaskReaders readers;
  private final Optional<Holders> holders;

  public FaroShuffleReader(
      ExecutorFetchResources shared,
      SparkEnv env,
      ShuffleDependency<K, Object, C> dependency,
      BlockRequest request,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      TaskReaders readers,
      Optional<Holders> holders) {
    this.holders = holders;
    this.shared = shared;
    this.env = env;
    this.dependency = dependency;
    this.request = request;
    this.context = context;
    this.metrics = metrics;
    this.readers = readers;
  }

  @Override
  public scala.collection.Iterator<Product2<K, C>> read() {
    TaskReaders.Task task = readers.of(context);
    Counters counters = task.counters(request.shuffleId());
    ReaderResources resources = task.openReader();
    scala.collection.Iterator<Product2<K, C>> records =
        ScalaCollections.cast(new Fetch(counters, resources).records);
    try {
      if (dependency.aggregator().isDefined()) {
        records = combine(records, counters, resources);
      }
      if (dependency.keyOrdering().isDefined()) {
        records = sort(records, counters, resources);
      }
    } catch (IOException e) {
      throw SparkInternals.raise(e);
    }
    return new ClosingIterator<>(records, context, resources);
  }

  private scala.collection.Iterator<Product2<K, C>> combine(
      scala.collection.Iterator<Product2<K, C>> records,
      Counters counters,
      ReaderResources resources)
      throws IOException {
    // As in Spark, the shuffle's serialiser must know combiners only where they are sorted.
    boolean sorted = dependency.keyOrdering().isDefined();
    ReduceSideCombiner<K, C> combiner =
        new ReduceSideCombiner<>(
            dependency,
            sorted && SparkInternals.combinesInSorter() ? KeyEquality.SCALA : KeyEquality.JAVA,
            context,
            spills(),
            spillFiles(sorted ? dependency.serializer() : env.serializer(), counters));
    resources.add(combiner::close);
    return ScalaCollections.cast(
        ScalaCollections.iterator(combiner.combine(ScalaCollections.cast(records))));
  }

  private scala.collection.Iterator<Product2<K, C>> sort(
      scala.collection.Iterator<Product2<K, C>> records,
      Counters counters,
      ReaderResources resources)
      throws IOException {
    SpillFiles files = spillFiles(dependency.serializer(), counters);
    RecordSorter<K, C> sorter =
        new RecordSorter<>(context, spills(), files, dependency.aggregator().isEmpty());
    resources.add(sorter::close);
    return ScalaCollections.cast(
        ScalaCollections.iterator(
            sorter.sort(ScalaCollections.cast(records), dependency.keyOrdering().get())));
  }

  private SpillFiles spillFiles(Serializer serializer, Counters counters) {
    return new SpillFiles(
        env, serializer, spills(), context, () -> counters.add(Counter.READER_SPILLS, 1));
  }

  private SpillSettings spills() {
    return shared.settings().spark().spills();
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
    private final SparkSettings spark = shared.settings().spark();
    private final ArrayDeque<BlockDecoder> queued = new ArrayDeque<>();
    private final AtomicBoolean finished = new AtomicBoolean();
    private final boolean joined;
    private final boolean batch;
    private final FetchContext task;
    private final OneSidedBlockSource blocks;
    private final BlockDecoder decoded;
    private final RecordIterator records;

    Fetch(Counters counters, ReaderResources resources) {

      joined =
          spark.streamsConcatenate()
              && dependency.serializer().supportsRelocationOfSerializedObjects();
      batch =
          joined
              && SortShuffleManager.canUseBatchFetch(
                  request.startPartition(), request.endPartition(), context);
      task =
          new FetchContext(
              shared, counters, metrics, context::killTaskIfInterrupted, batch, holders);
      blocks =
          new OneSidedBlockSource(
              task, env.executorId(), request.shuffleId(), locateBlocks(joined));
      decoded = BlockDecoder.ofStored(blocks, dependency.serializer(), joined, newCodec());
      records = new RecordIterator(this::nextSource, context, metrics, this::finish);
      resources.add(this::finish);
      queued.add(decoded);
      queueTcp();
    }

    private BlockCodec newCodec() {
      BlockId anyBlock = new ShuffleBlockId(request.shuffleId(), 0, 0);
      return new BlockCodec(spark, stored -> env.serializerManager().wrapStream(anyBlock, stored));
    }

    private @Nullable BlockDecoder nextSource() {
      // One of Spark's fetches at a time, since each may fill spark.reducer.maxSizeInFlight.
      if (queued.isEmpty()) {
        queueTcp();
      }
      return queued.poll();
    }

    private void queueTcp() {
      FallbackRanges left = task.takeLeftToTcp();
      if (!left.isEmpty()) {
        queued.add(
            BlockDecoder.ofPlain(
                new TcpBlockSource(task, left, batch, newCodec()::decode, env, context, metrics),
                dependency.serializer(),
                joined));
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
