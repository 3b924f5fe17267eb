package io.faro.shuffle.fetch;

import io.faro.shuffle.compat.SparkInternals;
import io.faro.shuffle.conf.Mode;
import io.faro.shuffle.conf.Setting;
import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.transport.BufferPool;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One reader's surroundings: its metrics, its waits, and the blocks that it leaves to TCP. */
public final class FetchTask {
  private static final Logger LOG = LoggerFactory.getLogger(FetchTask.class);

  /** Spark does not always interrupt a task that it kills, so waits look this often. */
  static final long WAIT_SLICE_MS = 100;

  private static final long MAX_PAUSE_MS = 50;

  final BlockSources sources;
  final Counters counters;
  private final ShuffleReadMetricsReporter metrics;
  private final Runnable throwIfKilled;
  private final boolean countRanges;

  private final Tally mapped = new Tally(Counter.MAPPED_BLOCKS, Counter.MAPPED_BYTES);
  private final Tally read = new Tally(Counter.READ_BLOCKS, Counter.READ_BYTES);
  private final Tally written = new Tally(Counter.WRITE_BLOCKS, Counter.WRITE_BYTES);
  private TcpBlocks leftToTcp = new TcpBlocks();
  private long waitedNanos;
  private long transferNanos;
  private long transfers;
  private boolean warned;

  private static final class Tally {
    final Counter blocksCounter;
    final Counter bytesCounter;
    long blocks;
    long bytes;

    Tally(Counter blocksCounter, Counter bytesCounter) {
      this.blocksCounter = blocksCounter;
      this.bytesCounter = bytesCounter;
    }
  }

  /**
   * With {@code countRanges}, Spark's metrics count a range as one block, as its batch fetch does.
   */
  public FetchTask(
      BlockSources sources,
      Counters counters,
      ShuffleReadMetricsReporter metrics,
      Runnable throwIfKilled,
      boolean countRanges) {
    this.sources = sources;
    this.counters = counters;
    this.metrics = metrics;
    this.throwIfKilled = throwIfKilled;
    this.countRanges = countRanges;
  }

  void countMapped(OwnerBlocks blocks, int range, long bytes) {
    mapped.blocks += blocks.blockCount(range);
    mapped.bytes += bytes;
    metrics.incLocalBlocksFetched(countRanges ? 1 : blocks.blockCount(range));
    metrics.incLocalBytesRead(bytes);
  }

  void countRemote(OwnerBlocks blocks, int range, long bytes, boolean byRead) {
    Tally tally = byRead ? read : written;
    tally.blocks += blocks.blockCount(range);
    tally.bytes += bytes;
    metrics.incRemoteBlocksFetched(countRanges ? 1 : blocks.blockCount(range));
    metrics.incRemoteBytesRead(bytes);
  }

  void countTransferTime(long nanos) {
    transferNanos += nanos;
    transfers++;
  }

  /** Call once, when the reader ends. */
  public void flushMetrics() {
    for (Tally tally : List.of(mapped, read, written)) {
      counters.add(tally.blocksCounter, tally.blocks);
      counters.add(tally.bytesCounter, tally.bytes);
    }
    if (read.blocks + written.blocks > 0) {
      counters.setToOne(Counter.REMOTE_TASKS);
    }
    counters.add(Counter.TRANSFERS, transfers);
    counters.add(Counter.TRANSFER_NANOS, transferNanos);
    counters.add(Counter.WAIT_NANOS, waitedNanos);
    metrics.incFetchWaitTime(TimeUnit.NANOSECONDS.toMillis(waitedNanos));
    metrics.incRemoteReqsDuration(TimeUnit.NANOSECONDS.toMillis(transferNanos));
  }

  /**
   * Gives a range, of which nothing has reached the task, to TCP; or fails if TCP is forbidden or
   * would deliver damage.
   */
  void fallBack(OwnerBlocks blocks, int range, Counter reason, @Nullable IOException cause) {
    if (cause instanceof DamagedOutputException) {
      throw blocks.fetchFailed(range, Diagnosis.DISK.describe(cause), cause);
    } else if (sources.settings().mode() == Mode.REQUIRED) {
      throw blocks.fetchFailed(
          range,
          reason.meaning()
              + (cause == null ? "" : " " + cause + ".")
              + " "
              + Setting.MODE.key()
              + "=required forbids TCP.",
          cause);
    }
    if (cause != null && !warned) {
      warned = true;
      LOG.warn(
          "Faro leaves blocks of {} to TCP ({}): {}",
          blocks.owner,
          reason.publicName(),
          cause.toString());
    }
    leftToTcp.add(blocks, range);
    counters.add(reason, blocks.blockCount(range));
    counters.add(Counter.TCP_BLOCKS, blocks.blockCount(range));
  }

  void fallBack(OwnerBlocks blocks, Counter reason) {
    for (int range = 0; range < blocks.ranges; range++) {
      fallBack(blocks, range, reason, null);
    }
  }

  /** The blocks left to TCP since the last call. */
  public TcpBlocks takeLeftToTcp() {
    TcpBlocks taken = leftToTcp;
    leftToTcp = new TcpBlocks();
    return taken;
  }

  /** Waits for a future that has its own deadline, or until the task is killed. */
  <T> T await(CompletableFuture<T> future) throws IOException {
    long startNanos = System.nanoTime();
    try {
      while (true) {
        try {
          return future.get(WAIT_SLICE_MS, TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
          throwIfKilled.run();
        }
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    } catch (InterruptedException e) {
      throw SparkInternals.raise(e);
    } finally {
      waitedNanos += System.nanoTime() - startNanos;
    }
  }

  interface Step<T> {
    T run() throws IOException;
  }

  /**
   * Repeats a step while either end has no room for its connection. Each refusal makes an idle
   * connection give way, so this is waiting, and no failed attempt.
   */
  <T> T untilConnectionFits(Step<T> step) throws IOException {
    Deadline deadline = Deadline.afterMs(sources.settings().timeoutMs());
    for (long pauseMs = 2; ; pauseMs = Math.min(MAX_PAUSE_MS, pauseMs + 2)) {
      try {
        return step.run();
      } catch (ConnectionLimitException e) {
        if (deadline.hasPassed()) {
          throw new IOException(
              e.getMessage()
                  + "; raise "
                  + Setting.MAX_CONNECTIONS.key()
                  + " or "
                  + Setting.MAX_PINNED.key(),
              e);
        }
        throwIfKilled.run();
        // At random, so that no reader always comes second.
        long waitMs = ThreadLocalRandom.current().nextLong(1, pauseMs);
        await(
            new CompletableFuture<Boolean>()
                .completeOnTimeout(true, waitMs, TimeUnit.MILLISECONDS));
      }
    }
  }

  /** Waits for a buffer that the caller gives back before it waits for anything else. */
  BufferPool.Buffer awaitBuffer(BufferPool.Use use) throws IOException {
    long startNanos = System.nanoTime();
    // Its holders are within their own deadlines, a transfer's and a retry's.
    Deadline deadline = Deadline.afterMs(3 * sources.settings().timeoutMs());
    try {
      while (!deadline.hasPassed()) {
        BufferPool.Buffer buffer = sources.buffers().acquire(use, WAIT_SLICE_MS);
        if (buffer != null) {
          return buffer;
        }
        throwIfKilled.run();
      }
      throw new DeadlineException("The wait for a transfer buffer");
    } catch (InterruptedException e) {
      throw SparkInternals.raise(e);
    } finally {
      waitedNanos += System.nanoTime() - startNanos;
    }
  }
}
