package io.faro.shuffle.read;

import io.faro.shuffle.compat.Scala;
import io.faro.shuffle.conf.ConfText;
import io.faro.shuffle.conf.SparkSettings;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.SystemClock;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.Tuple3;

/** Blocks that are left to Spark's own fetch, with its retries, diagnosis and FetchFailed. */
final class TcpRecords implements RecordSource {
  private final scala.collection.Iterator<Tuple2<BlockId, InputStream>> blocks;
  private final SerializerInstance serializer;
  private final Counters counters;

  /** Starts to fetch at once. */
  TcpRecords(
      Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> byOwner,
      SparkEnv env,
      SparkSettings spark,
      Serializer serializer,
      boolean batch,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      Counters counters) {
    this.serializer = serializer.newInstance();
    this.counters = counters;
    ConfText conf = new ConfText(env.conf());
    blocks =
        new ShuffleBlockFetcherIterator(
                context,
                env.blockManager().blockStoreClient(),
                env.blockManager(),
                env.mapOutputTracker(),
                Scala.iterator(
                    byOwner.entrySet().stream()
                        .map(e -> new Tuple2<>(e.getKey(), Scala.seq(e.getValue())))
                        .iterator()),
                (id, stored) -> env.serializerManager().wrapStream(id, new Counted(stored)),
                spark.maxBytesInFlight(),
                spark.maxRequestsInFlight(),
                spark.maxBlocksInFlightPerPeer(),
                conf.bytes(
                    "spark.network.maxRemoteBlockSizeFetchToMem",
                    conf.bytes("spark.maxRemoteBlockSizeFetchToMem", "200m") + "b"),
                conf.integer("spark.shuffle.maxAttemptsOnNettyOOM", 10),
                conf.flag("spark.shuffle.detectCorrupt", true),
                conf.flag("spark.shuffle.detectCorrupt.useExtraMemory", false),
                spark.checksumsEnabled(),
                spark.checksumAlgorithm(),
                metrics,
                batch,
                new SystemClock())
            .toCompletionIterator();
  }

  @Override
  public scala.collection.@Nullable Iterator<Tuple2<Object, Object>> nextRun() {
    return blocks.hasNext()
        ? serializer.deserializeStream(blocks.next()._2()).asKeyValueIterator()
        : null;
  }

  /** Spark's iterator cleans up after itself when the task ends. */
  @Override
  public void close() {}

  private final class Counted extends FilterInputStream {
    Counted(InputStream stored) {
      super(stored);
    }

    @Override
    public int read() throws IOException {
      int value = in.read();
      counters.add(Counter.TCP_BYTES, value < 0 ? 0 : 1);
      return value;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      int count = in.read(target, offset, length);
      counters.add(Counter.TCP_BYTES, Math.max(0, count));
      return count;
    }
  }
}
