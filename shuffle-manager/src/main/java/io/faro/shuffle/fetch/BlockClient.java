package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Setting;
import io.faro.transport.Deadline;
import io.faro.transport.Threads;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.network.BlockTransferService;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NettyManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Stands in front of Spark's client for remote blocks, for another shuffle manager's readers. A
 * reader gets only whole blocks, so after any failure Spark's client can still fetch them.
 * Thread-safe.
 */
public final class BlockClient extends ForwardingClient {
  private static final Logger LOG = LoggerFactory.getLogger(BlockClient.class);

  /** Each request takes one, which mostly waits. Spark bounds the bytes of all of them. */
  private static final int THREADS = 32;

  private static final long WARNING_PAUSE_MS = 10_000;

  private final Mode mode;
  private final String ownExecutorId;
  private final Supplier<ExecutorFetchResources> resources;
  private final ObjIntConsumer<Counters> count;
  private final ExecutorService threads = Threads.pool("faro-fetch", THREADS);
  private volatile Deadline warnAgainAt = Deadline.afterMs(0);

  /** {@code count} hears of each block, with its shuffle's id, before the reader does. */
  public BlockClient(
      BlockStoreClient tcp,
      Mode mode,
      String ownExecutorId,
      Supplier<ExecutorFetchResources> resources,
      ObjIntConsumer<Counters> count) {
    super(tcp);
    this.mode = mode;
    this.ownExecutorId = ownExecutorId;
    this.resources = resources;
    this.count = count;
  }

  @Override
  public void fetchBlocks(
      String host,
      int port,
      String executorId,
      String[] blockIds,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager toDisk) {
    List<ShuffleBlockBatchId> ranges = Stream.of(blockIds).flatMap(BlockClient::asRange).toList();
    if (ranges.size() < blockIds.length
        || ranges.stream().map(ShuffleBlockBatchId::shuffleId).distinct().count() != 1) {
      tcp.fetchBlocks(host, port, executorId, blockIds, listener, toDisk);
    } else {
      BlockManagerId owner = BlockManagerId.apply(executorId, host, port, Option.empty());
      threads.execute(new Request(owner, List.of(blockIds), ranges, listener, toDisk)::run);
    }
  }

  static Stream<ShuffleBlockBatchId> asRange(String name) {
    BlockId id = name.startsWith("shuffle_") ? BlockId.apply(name) : null;
    if (id instanceof ShuffleBlockId one) {
      return Stream.of(
          new ShuffleBlockBatchId(
              one.shuffleId(), one.mapId(), one.reduceId(), one.reduceId() + 1));
    }
    return id instanceof ShuffleBlockBatchId batch ? Stream.of(batch) : Stream.empty();
  }

  /** Its listener hears of each block exactly once. */
  private final class Request implements BlockFetchingListener {
    private final BlockManagerId owner;
    private final List<String> names;
    private final List<ShuffleBlockBatchId> ranges;
    private final BlockFetchingListener listener;
    private final @Nullable DownloadFileManager toDisk;

    Request(
        BlockManagerId owner,
        List<String> names,
        List<ShuffleBlockBatchId> ranges,
        BlockFetchingListener listener,
        @Nullable DownloadFileManager toDisk) {
      this.owner = owner;
      this.names = names;
      this.ranges = ranges;
      this.listener = listener;
      this.toDisk = toDisk;
    }

    void run() {
      Counters counters = new Counters();
      Map<Integer, ByteBuf> fetched;
      try {
        ExecutorFetchResources started = resources.get();
        if (toDisk != null || !WholeBlocks.canFetch(started, owner, ranges)) {
          giveUp(Counter.TOO_LARGE, null);
          return;
        }
        fetched = WholeBlocks.fetch(started, ownExecutorId, owner, ranges, counters);
      } catch (Throwable e) { // Also an Error, such as Netty's for memory, or the task would hang.
        boolean damaged = e.getCause() instanceof DamagedOutputException;
        giveUp(damaged ? Counter.BAD_OUTPUT : Counter.TRANSFER_FAILED, e);
        return;
      }
      count(counters);
      List<String> left = new ArrayList<>();
      for (int i = 0; i < names.size(); i++) {
        ByteBuf bytes = fetched.get(i);
        if (bytes == null) {
          left.add(names.get(i));
        } else {
          deliver(names.get(i), bytes);
        }
      }
      fetchByTcp(left);
    }

    private void deliver(String name, ByteBuf bytes) {
      try {
        listener.onBlockFetchSuccess(name, new NettyManagedBuffer(bytes));
      } catch (RuntimeException e) {
        listener.onBlockFetchFailure(name, e);
      } finally {
        bytes.release(); // A listener that wants them has retained them.
      }
    }

    private void giveUp(Counter reason, @Nullable Throwable cause) {
      if (mode == Mode.REQUIRED) {
        String why = reason.meaning() + " " + Setting.MODE.key() + "=required forbids TCP.";
        Throwable failure = cause != null ? cause : new IOException(why);
        names.forEach(name -> listener.onBlockFetchFailure(name, failure));
        return;
      }
      if (cause != null && warnAgainAt.hasPassed()) {
        warnAgainAt = Deadline.afterMs(WARNING_PAUSE_MS);
        LOG.warn("Faro leaves blocks of {} to TCP: {}", owner, cause.toString());
      }
      Counters counters = new Counters();
      counters.add(reason, names.size());
      counters.add(Counter.TCP_BLOCKS, names.size());
      count(counters);
      fetchByTcp(names);
    }

    private void fetchByTcp(List<String> left) {
      try {
        if (!left.isEmpty()) {
          String[] ids = left.toArray(String[]::new);
          tcp.fetchBlocks(owner.host(), owner.port(), owner.executorId(), ids, this, toDisk);
        }
      } catch (RuntimeException e) {
        left.forEach(name -> listener.onBlockFetchFailure(name, e));
      }
    }

    private void count(Counters counters) {
      count.accept(counters, ranges.get(0).shuffleId());
    }

    @Override
    public void onBlockFetchSuccess(String name, ManagedBuffer bytes) {
      Counters counters = new Counters();
      counters.add(Counter.TCP_BYTES, bytes.size());
      count(counters);
      listener.onBlockFetchSuccess(name, bytes);
    }

    @Override
    public void onBlockFetchFailure(String name, Throwable cause) {
      listener.onBlockFetchFailure(name, cause);
    }
  }

  /** Spark has closed its transfer service already, but not a client of the shuffle service. */
  @Override
  public void close() throws IOException {
    threads.shutdownNow();
    if (!(tcp instanceof BlockTransferService)) {
      tcp.close();
    }
  }
}
