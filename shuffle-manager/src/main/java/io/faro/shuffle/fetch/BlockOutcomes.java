package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.peers.RefusedException;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.DeadlineException;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple3;

/**
 * Decides what follows each failure, and so keeps the promise that every block has exactly one
 * outcome:
 *
 * <ul>
 *   <li>it is delivered by a one-sided path, after at most one more attempt at each step; or
 *   <li>it is left to Spark's TCP, if none of it has reached the task; or
 *   <li>the task gets a FetchFailed, if TCP is too late, is forbidden, or would deliver damage.
 * </ul>
 *
 * <p>The block sources only report to this class. It runs on the task's thread.
 */
final class BlockOutcomes {
  private static final Logger LOG = LoggerFactory.getLogger(BlockOutcomes.class);
  private static final String WRONG_CHECKSUM = "The block has a wrong checksum";

  /** A range whose bytes are on their way to the task. */
  record Delivery(int range, long bytes) {}

  private final Settings settings;
  private final Counters counters;
  private final FetchMetrics metrics;
  private final Map<OwnerBlocks, BitSet> settled = new HashMap<>();
  private FallbackRanges leftToTcp = new FallbackRanges();
  private boolean warned;
  private int deliveredRange;
  private long deliveredBytes;

  BlockOutcomes(Settings settings, Counters counters, FetchMetrics metrics) {
    this.settings = settings;
    this.counters = counters;
    this.metrics = metrics;
  }

  /** Runs a remote step, and {@code again} if it fails. Throws only if that fails too. */
  <T> T withOneRetry(TaskWaits.Step<T> first, TaskWaits.Step<T> again) throws IOException {
    try {
      try {
        return first.run();
      } catch (ConnectionLimitException e) {
        return again.run(); // Its connection gave way to another, which is no failed attempt.
      }
    } catch (IOException firstFailure) {
      counters.add(Counter.RETRIES, 1);
      try {
        return again.run();
      } catch (IOException secondFailure) {
        if (secondFailure != firstFailure) {
          secondFailure.addSuppressed(firstFailure);
        }
        throw secondFailure;
      }
    }
  }

  /**
   * Handles a range with a wrong checksum, of which nothing has reached the task.
   *
   * @param fetchAndVerify fetches it once more, and says whether it is right now
   * @return whether the range may be delivered. If not, it has gone to TCP.
   */
  boolean repair(
      OwnerBlocks blocks,
      int range,
      TaskWaits.Step<Boolean> fetchAndVerify,
      Supplier<CorruptionCause> diagnosis) {
    counters.add(Counter.RETRIES, 1);
    try {
      if (fetchAndVerify.run()) {
        return true;
      }
    } catch (IOException e) {
      fallBack(blocks, range, Counter.TRANSFER_FAILED, e);
      return false;
    }
    // Over TCP, only the codec would check it.
    if (!settings.spark().codecFindsDamage() || settings.mode() == Mode.REQUIRED) {
      throw failChecksum(blocks, range, diagnosis.get());
    }
    fallBack(blocks, range, Counter.BAD_CHECKSUM, new IOException(WRONG_CHECKSUM));
    return false;
  }

  /**
   * Gives an owner up after a step has failed twice. All of its ranges without an outcome fall
   * back.
   */
  void giveUp(OwnerProgress owner, IOException cause) {
    if (!owner.stop(cause)) {
      return;
    }
    Counter reason;
    if (cause instanceof DamagedOutputException
        || (cause instanceof RefusedException refused && refused.badOutput())) {
      reason = Counter.BAD_OUTPUT;
    } else {
      owner.peer().coolOff(cause);
      reason = cause instanceof DeadlineException ? Counter.TIMED_OUT : Counter.TRANSFER_FAILED;
    }
    BitSet done = settledOf(owner.blocks());
    owner
        .rangesInOrder()
        .filter(range -> !done.get(range))
        .forEach(range -> fallBack(owner.blocks(), range, reason, cause));
  }

  /** Call it before the first byte of a range reaches the task. Then it cannot fall back. */
  void deliver(OwnerBlocks blocks, int range, FetchMetrics.Path path, long bytes) {
    settle(blocks, range);
    metrics.countRange(path, blocks.blockCount(range), bytes);
    deliveredRange = range;
    deliveredBytes = bytes;
  }

  Delivery lastDelivery() {
    return new Delivery(deliveredRange, deliveredBytes);
  }

  /** Leaves all of an owner's ranges to TCP, before any has been tried. */
  void fallBack(OwnerBlocks blocks, Counter reason) {
    for (int range = 0; range < blocks.ranges; range++) {
      fallBack(blocks, range, reason, null);
    }
  }

  /** Leaves a range to TCP, or fails the task if TCP is forbidden or would deliver damage. */
  void fallBack(OwnerBlocks blocks, int range, Counter reason, @Nullable IOException cause) {
    if (cause instanceof DamagedOutputException) {
      throw fail(blocks, range, CorruptionCause.DISK.describe(cause), cause);
    } else if (settings.mode() == Mode.REQUIRED) {
      throw fail(
          blocks,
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
    settle(blocks, range);
    leftToTcp.add(blocks, range);
    if (reason != Counter.NO_TRANSPORT && reason != Counter.NO_RDMA) {
      leftToTcp.suspect(blocks);
    }
    counters.add(reason, blocks.blockCount(range));
    counters.add(Counter.TCP_BLOCKS, blocks.blockCount(range));
  }

  FallbackRanges takeLeftToTcp() {
    FallbackRanges taken = leftToTcp;
    leftToTcp = new FallbackRanges();
    return taken;
  }

  RuntimeException failChecksum(OwnerBlocks blocks, int range, CorruptionCause diagnosis) {
    IOException cause = new IOException(WRONG_CHECKSUM);
    return fail(blocks, range, diagnosis.describe(cause), cause);
  }

  /** Throws FetchFailed. Merely constructing that fails the task, so this is the last resort. */
  RuntimeException fail(OwnerBlocks blocks, int range, String why, @Nullable Throwable cause) {
    Tuple3<BlockId, Object, Object> first = blocks.blocksOf(range).get(0);
    String message = "Faro cannot fetch " + first._1() + " from " + blocks.owner + ": " + why;
    return SparkInternals.raise(
        new FetchFailedException(
            blocks.owner,
            blocks.shuffleId,
            blocks.mapIds[range],
            (Integer) first._3(),
            blocks.startPartitions[range],
            message,
            cause));
  }

  private void settle(OwnerBlocks blocks, int range) {
    BitSet done = settledOf(blocks);
    if (done.get(range)) {
      // Running the map again is better than rows that arrive twice.
      throw fail(blocks, range, "It was about to take a second path", null);
    }
    done.set(range);
  }

  private BitSet settledOf(OwnerBlocks blocks) {
    return settled.computeIfAbsent(blocks, unused -> new BitSet());
  }
}
