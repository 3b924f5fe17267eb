package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.transport.Threads;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Stands in front of Spark's client for one reader. It fetches a block from another holder if the
 * first fails, or if the driver has given that one up while Spark still waits for it. Thread-safe.
 */
final class FailoverClient extends ForwardingClient {
  private static final Logger LOG = LoggerFactory.getLogger(FailoverClient.class);
  private static final long FIRST_REVIEW_MS = 1000;
  private static final long LONGEST_REVIEW_MS = 16_000;
  private static final ExecutorService THREADS = Threads.pool("faro-failover", 32);

  private final Holders holders;
  private final Counters counters;

  FailoverClient(BlockStoreClient tcp, Holders holders, Counters counters) {
    super(tcp);
    this.holders = holders;
    this.counters = counters;
  }

  @Override
  public void fetchBlocks(
      String host,
      int port,
      String executorId,
      String[] blockIds,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager toDisk) {
    Fetch fetch = new Fetch(executorId, blockIds, listener, toDisk);
    fetch.reviewAfter(FIRST_REVIEW_MS);
    fetch.start(BlockManagerId.apply(executorId, host, port, Option.empty()), List.of(blockIds));
  }

  /** A block that has no outcome yet. */
  private static final class Block {
    final Set<String> tried = new HashSet<>();
    final Set<String> awaited = new HashSet<>();
    @Nullable Throwable failure;
  }

  /** Its listener hears of each block exactly once. */
  private final class Fetch {
    private final String ownerId;
    private final @Nullable DownloadFileManager toDisk;
    private final Map<String, Block> open = new LinkedHashMap<>();
    private final AtomicBoolean reviewIsDue = new AtomicBoolean();
    private final BlockFetchingListener listener;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    Fetch(
        String ownerId,
        String[] names,
        BlockFetchingListener listener,
        @Nullable DownloadFileManager toDisk) {
      this.ownerId = ownerId;
      this.listener = listener;
      this.toDisk = toDisk;
      for (String name : names) {
        Block block = new Block();
        block.tried.add(ownerId);
        block.awaited.add(ownerId);
        open.put(name, block);
      }
    }

    void start(BlockManagerId holder, List<String> names) {
      BlockFetchingListener attempt =
          new BlockFetchingListener() {
            @Override
            public void onBlockFetchSuccess(String name, ManagedBuffer bytes) {
              if (settle(name)) {
                counters.add(Counter.COPY_BLOCKS_READ, holder.executorId().equals(ownerId) ? 0 : 1);
                listener.onBlockFetchSuccess(name, bytes);
              }
            }

            @Override
            public void onBlockFetchFailure(String name, Throwable cause) {
              onFailure(name, holder.executorId(), cause);
            }
          };
      try {
        tcp.fetchBlocks(
            holder.host(),
            holder.port(),
            holder.executorId(),
            names.toArray(String[]::new),
            attempt,
            toDisk);
      } catch (RuntimeException e) {
        names.forEach(name -> attempt.onBlockFetchFailure(name, e));
      }
    }

    private synchronized boolean settle(String name) {
      boolean wasOpen = open.remove(name) != null;
      if (open.isEmpty()) {
        ended.complete(true);
      }
      return wasOpen;
    }

    private void fail(String name, Throwable cause) {
      if (settle(name)) {
        listener.onBlockFetchFailure(name, cause);
      }
    }

    private void onFailure(String name, String holderId, Throwable cause) {
      if (cause instanceof OutOfMemoryError) {
        fail(name, cause); // Spark asks again once it has the memory.
        return;
      }
      synchronized (this) {
        Block block = open.get(name);
        if (block == null) {
          return;
        }
        block.awaited.remove(holderId);
        block.failure = Objects.requireNonNullElse(block.failure, cause);
      }
      if (!reviewIsDue.getAndSet(true)) {
        THREADS.execute(this::review);
      }
    }

    void reviewAfter(long ms) {
      var unused =
          ended
              .copy()
              .completeOnTimeout(false, ms, TimeUnit.MILLISECONDS)
              .thenAccept(
                  hasEnded -> {
                    if (!hasEnded) {
                      THREADS.execute(this::review);
                      reviewAfter(Math.min(LONGEST_REVIEW_MS, 2 * ms));
                    }
                  });
    }

    private void review() {
      reviewIsDue.set(false);
      List<String> names;
      synchronized (this) {
        names = List.copyOf(open.keySet());
      }
      List<List<BlockManagerId>> found = holdersOf(names);
      Map<BlockManagerId, List<String>> next = new HashMap<>();
      Map<String, Throwable> failed = new LinkedHashMap<>();
      synchronized (this) {
        for (int i = 0; i < names.size(); i++) {
          Block block = open.get(names.get(i));
          if (block == null
              || found.get(i).stream()
                  .anyMatch(holder -> block.awaited.contains(holder.executorId()))) {
            continue;
          }
          Optional<BlockManagerId> untried =
              found.get(i).stream()
                  .filter(holder -> !block.tried.contains(holder.executorId()))
                  .findFirst();
          if (untried.isPresent()) {
            block.tried.add(untried.get().executorId());
            block.awaited.add(untried.get().executorId());
            next.computeIfAbsent(untried.get(), holder -> new ArrayList<>()).add(names.get(i));
          } else if (block.awaited.isEmpty()) {
            failed.put(names.get(i), requireNonNull(block.failure));
          }
        }
      }
      failed.forEach(this::fail);
      next.forEach(this::start);
    }

    private List<List<BlockManagerId>> holdersOf(List<String> names) {
      try {
        List<ShuffleBlockBatchId> ranges = names.stream().flatMap(BlockClient::asRange).toList();
        if (!ranges.isEmpty()) {
          return holders.of(
              ranges.get(0).shuffleId(),
              ranges.stream().mapToLong(ShuffleBlockBatchId::mapId).toArray(),
              ownerId);
        }
      } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
        LOG.warn("The driver has not said where copies are", e);
      }
      return Collections.nCopies(names.size(), List.of());
    }
  }

  /** Spark's client outlives the reader. */
  @Override
  public void close() {}
}
