package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.transport.Transport;
import java.util.EnumMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;

/**
 * What one reader has fetched, for Spark's metrics and Faro's counters. It runs on the task's
 * thread.
 */
final class FetchMetrics {
  /** A one-sided path, with its counters. */
  enum Path {
    MAPPED(Counter.MAPPED_BLOCKS, Counter.MAPPED_BYTES),
    READ(Counter.READ_BLOCKS, Counter.READ_BYTES),
    WRITE(Counter.WRITE_BLOCKS, Counter.WRITE_BYTES);

    private final Counter blocks;
    private final Counter bytes;

    Path(Counter blocks, Counter bytes) {
      this.blocks = blocks;
      this.bytes = bytes;
    }
  }

  private static final class Total {
    long blocks;
    long bytes;
  }

  private final ShuffleReadMetricsReporter sparks;
  private final boolean countRanges;
  private final EnumMap<Path, Total> totals = new EnumMap<>(Path.class);
  private long transferNanos;
  private long transfers;
  private long rdmaBytes;
  private long shmBytes;
  private long sealedBytes;

  FetchMetrics(ShuffleReadMetricsReporter sparks, boolean countRanges) {
    this.sparks = sparks;
    this.countRanges = countRanges;
  }

  void countRange(Path path, int blocks, long bytes) {
    Total total = totals.computeIfAbsent(path, unused -> new Total());
    total.blocks += blocks;
    total.bytes += bytes;
    if (path == Path.MAPPED) {
      sparks.incLocalBlocksFetched(countRanges ? 1 : blocks);
      sparks.incLocalBytesRead(bytes);
    } else {
      sparks.incRemoteBlocksFetched(countRanges ? 1 : blocks);
      sparks.incRemoteBytesRead(bytes);
    }
  }

  /** For bytes that {@link #countRange} has had as READ or WRITE. */
  void countTransport(Transport transport, long bytes) {
    sealedBytes += transport.sealer().isPresent() ? bytes : 0;
    if (transport.name().equals("shm")) {
      shmBytes += bytes;
    } else {
      rdmaBytes += bytes;
    }
  }

  void countTransfer(long nanos) {
    transferNanos += nanos;
    transfers++;
  }

  void flush(Counters counters, long waitedNanos) {
    totals.forEach(
        (path, total) -> {
          counters.add(path.blocks, total.blocks);
          counters.add(path.bytes, total.bytes);
          if (path != Path.MAPPED) {
            counters.setToOne(Counter.REMOTE_TASKS);
          }
        });
    counters.add(Counter.RDMA_BYTES, rdmaBytes);
    counters.add(Counter.SHM_BYTES, shmBytes);
    counters.add(Counter.SEALED_BYTES, sealedBytes);
    counters.add(Counter.TRANSFERS, transfers);
    counters.add(Counter.TRANSFER_NANOS, transferNanos);
    counters.add(Counter.WAIT_NANOS, waitedNanos);
    sparks.incFetchWaitTime(TimeUnit.NANOSECONDS.toMillis(waitedNanos));
    sparks.incRemoteReqsDuration(TimeUnit.NANOSECONDS.toMillis(transferNanos));
  }
}
