package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.conf.SparkSettings;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;

/** What the block sources of one reader share. It runs on the task's thread. */
public final class FetchContext {
  final ExecutorFetchResources resources;
  final Counters counters;
  final FetchMetrics metrics;
  final TaskWaits waits;
  final BlockOutcomes outcomes;
  final Optional<Holders> holders;

  /** With {@code countRanges}, Spark's metrics count a range as one block, as in batch fetch. */
  public FetchContext(
      ExecutorFetchResources resources,
      Counters counters,
      ShuffleReadMetricsReporter sparksMetrics,
      Runnable throwIfKilled,
      boolean countRanges,
      Optional<Holders> holders) {
    this.holders = holders;
    this.resources = resources;
    this.counters = counters;
    metrics = new FetchMetrics(sparksMetrics, countRanges);
    waits = new TaskWaits(resources, throwIfKilled);
    outcomes = new BlockOutcomes(resources.settings(), counters, metrics);
  }

  SparkSettings spark() {
    return resources.settings().spark();
  }

  /**
   * The rest of a range whose owner has failed, from its copy. Without replicas, this throws the
   * cause.
   */
  InputStream resume(OwnerBlocks blocks, int range, long offset, IOException cause)
      throws IOException {
    InputStream rest =
        holders
            .orElseThrow(() -> cause)
            .resume(blocks.shuffleId, blocks.mapIds[range], offset, blocks.owner.executorId());
    counters.add(Counter.COPY_BLOCKS_READ, blocks.blockCount(range));
    return rest;
  }

  /** The blocks left to TCP since the last call. */
  public FallbackRanges takeLeftToTcp() {
    return outcomes.takeLeftToTcp();
  }

  /** Call once, when the reader ends. */
  public void flushMetrics() {
    metrics.flush(counters, waits.waitedNanos());
  }
}
