package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.compat.SparkConfig;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.SparkSettings;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.SystemClock;
import scala.Tuple2;

/**
 * Blocks that are left to Spark's own fetch, with its retries, its diagnosis and its FetchFailed.
 * Spark finds damage while it decodes, so unlike the other sources this one gives bytes that are
 * already decrypted and decompressed. It runs on the task's thread.
 */
public final class TcpBlockSource implements BlockSource {
  private final scala.collection.Iterator<Tuple2<BlockId, InputStream>> blocks;
  private final Counters counters;
  private InputStream current = InputStream.nullInputStream();

  /**
   * Starts to fetch at once. With {@code mayBatch}, adjacent blocks are fetched as one where that
   * is safe.
   */
  public TcpBlockSource(
      FetchContext context,
      FallbackRanges ranges,
      boolean mayBatch,
      Function<InputStream, InputStream> codec,
      SparkEnv env,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    counters = context.counters;
    SparkSettings spark = context.spark();
    BlockStoreClient tcp = env.blockManager().blockStoreClient();
    SparkConfig config = new SparkConfig(env.conf());
    blocks =
        new ShuffleBlockFetcherIterator(
                task,
                context
                    .holders
                    .<BlockStoreClient>map(holders -> new FailoverClient(tcp, holders, counters))
                    .orElse(tcp),
                env.blockManager(),
                env.mapOutputTracker(),
                ScalaCollections.iterator(
                    ranges.byOwner(context.holders, counters).entrySet().stream()
                        .map(
                            owner ->
                                new Tuple2<>(
                                    owner.getKey(), ScalaCollections.seq(owner.getValue())))
                        .iterator()),
                (id, stored) -> codec.apply(new Counted(stored)),
                spark.maxBytesInFlight(),
                spark.maxRequestsInFlight(),
                spark.maxBlocksInFlightPerPeer(),
                config.number("spark.network.maxRemoteBlockSizeFetchToMem").longValue(),
                config.number("spark.shuffle.maxAttemptsOnNettyOOM").intValue(),
                config.flag("spark.shuffle.detectCorrupt"),
                config.flag("spark.shuffle.detectCorrupt.useExtraMemory"),
                spark.checksumsEnabled(),
                spark.checksumAlgorithm(),
                metrics,
                mayBatch && ranges.allowBatchFetch(),
                new SystemClock())
            .toCompletionIterator();
  }

  @Override
  public boolean next() {
    try {
      current.close();
    } catch (IOException e) {
      throw fail(e);
    }
    boolean found = blocks.hasNext();
    current = found ? blocks.next()._2() : InputStream.nullInputStream();
    return found;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    try {
      int count;
      do {
        count = current.read(target, offset, length);
      } while (count == 0);
      return count;
    } catch (IOException e) {
      throw fail(e);
    }
  }

  /** Spark's stream has thrown a FetchFailed already, wherever Spark would. */
  @Override
  public RuntimeException fail(Throwable cause) {
    return SparkInternals.raise(cause);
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
