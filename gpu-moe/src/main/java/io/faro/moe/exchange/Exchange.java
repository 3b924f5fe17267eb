package io.faro.moe.exchange;

import io.faro.moe.backend.Shape;
import io.faro.moe.exchange.collective.Collectives;
import io.faro.moe.exchange.path.BatchSlot;
import io.faro.moe.exchange.path.RoundPath;
import io.faro.moe.exchange.path.RoundPaths;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of a round, which is a dispatch and its combine. One thread uses it at a time.
 *
 * <p>Ranks wait for each other on the host only, never in a kernel. A rank joins a collective when
 * its device has finished, so the one on counts also tells everyone that the buffers are no longer
 * being read. A lone rank has no collectives, and unless the resident kernel serves them, its calls
 * only start work.
 *
 * <p>A {@code refusal} says what is wrong with this rank's arguments, if anything. All ranks must
 * hear of it, and can go on afterwards.
 */
public final class Exchange {
  private static final int[] NOTHING = {};

  private final RankResources rank;
  private final Shape shape;
  private final RoundPaths paths;

  /** Of each bin, and then 1 if this rank would give the batch to its resident kernel. */
  private final int[] counts;

  public Exchange(RankResources rank) {
    this.rank = rank;
    shape = rank.group.shape;
    paths = rank.paths;
    counts = new int[shape.bins() + 1];
  }

  public BatchSlot dispatch(
      long tokens, long ids, long weights, int count, long stream, @Nullable String refusal)
      throws IOException {
    rank.checkUsable();
    BatchSlot slot = freeSlot();
    slot.job.count = refusal == null ? count : 0;
    slot.job.tokens = tokens;
    slot.job.ids = ids;
    slot.job.weights = weights;
    try {
      rank.moveTo(slot, stream);
      if (shape.ranks() > 1) {
        dispatchWithPeers(slot, stream, refusal);
      } else {
        RoundPath path = pathAlone(slot, stream, refusal);
        slot.lowLatency = paths.isResident(path);
        rank.slots().forEach(each -> each.markLayout = false);
        slot.markLayout = rank.wantsEarlyOffsets && !slot.lowLatency;
        path.dispatchAlone(slot, stream);
      }
    } catch (IllegalArgumentException refused) {
      throw refused;
    } catch (IOException | RuntimeException e) {
      rank.fail(e);
      throw e;
    }
    slot.inFlight = true;
    return slot;
  }

  private void dispatchWithPeers(BatchSlot slot, long stream, @Nullable String refusal)
      throws IOException {
    RoundPath preferred = paths.preferredFor(slot);
    preferred.count(slot, stream);
    rank.table.bytes().asIntBuffer().get(counts, 0, shape.bins());
    counts[shape.bins()] = paths.isResident(preferred) ? 1 : 0;
    int[][] all =
        allGather(
            Collectives.Phase.COUNTS,
            slot,
            refusal != null ? refusal : rank.table.takeFault(),
            counts);

    RowPlacement.compute(shape, slot.job.rank, all, rank.table.bytes().asIntBuffer());
    slot.lowLatency = Arrays.stream(all).allMatch(theirs -> theirs[shape.bins()] == 1);
    RoundPath path = paths.agreedFor(slot);
    path.sendRows(slot, all, stream);
    allGather(Collectives.Phase.ROWS, slot, null, NOTHING);
    path.receiveRows(slot);
  }

  public void combine(
      BatchSlot slot, long output, boolean normalise, long stream, @Nullable String refusal)
      throws IOException {
    rank.checkUsable();
    try {
      rank.moveTo(slot, stream);
      slot.job.output = output;
      slot.job.normalise = normalise;
      if (shape.ranks() > 1) {
        RoundPath path = paths.agreedFor(slot);
        path.sumForPeers(slot, stream);
        allGather(Collectives.Phase.OUTPUTS, slot, refusal, NOTHING);
        path.gather(slot, stream);
      } else {
        pathAlone(slot, stream, refusal).gather(slot, stream);
      }
    } catch (IllegalArgumentException refused) {
      throw refused;
    } catch (IOException | RuntimeException e) {
      rank.fail(e);
      throw e;
    }
    slot.inFlight = false;
  }

  /** Lets the ranks agree on whether there is another round. */
  public boolean anyRank(boolean mine) throws IOException {
    rank.checkUsable();
    try {
      return Arrays.stream(
              rank.group.collectives.allGather(
                  Collectives.Phase.VOTE, 0, null, new int[] {mine ? 1 : 0}))
          .anyMatch(vote -> vote[0] != 0);
    } catch (IOException | RuntimeException e) {
      rank.fail(e);
      throw e;
    }
  }

  private BatchSlot freeSlot() {
    for (BatchSlot slot : rank.slots()) {
      if (!slot.inFlight) {
        return slot;
      }
    }
    throw new IllegalStateException(
        rank.slots().size()
            + " batches are in flight already. Combine one first, or raise batchesInFlight");
  }

  private RoundPath pathAlone(BatchSlot slot, long stream, @Nullable String refusal)
      throws IOException {
    if (refusal != null) {
      throw new IllegalArgumentException(refusal);
    }
    return paths.forLoneRank(slot, stream);
  }

  private int[][] allGather(
      Collectives.Phase phase, BatchSlot slot, @Nullable String refusal, int[] numbers)
      throws IOException {
    long startNanos = System.nanoTime();
    int[][] all = rank.group.collectives.allGather(phase, slot.number, refusal, numbers);
    paths.afterCollective(System.nanoTime() - startNanos);
    return all;
  }
}
