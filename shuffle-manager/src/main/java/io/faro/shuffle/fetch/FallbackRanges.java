package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import scala.Tuple3;

/** The ranges that a reader leaves to Spark's own fetch. It runs on the task's thread. */
public final class FallbackRanges {
  private final Map<OwnerBlocks, BitSet> ranges = new LinkedHashMap<>();
  private final Set<OwnerBlocks> suspects = new HashSet<>();

  void add(OwnerBlocks blocks, int range) {
    ranges.computeIfAbsent(blocks, key -> new BitSet()).set(range);
  }

  /** Their owner has failed, so their copies are tried first. */
  void suspect(OwnerBlocks blocks) {
    suspects.add(blocks);
  }

  public boolean isEmpty() {
    return ranges.isEmpty();
  }

  /** The blocks to ask each executor for, in the order of the map output tracker. */
  public Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> byOwner(
      Optional<Holders> holders, Counters counters) {
    Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> byOwner = new LinkedHashMap<>();
    ranges.forEach(
        (blocks, left) -> {
          String ownerId = blocks.owner.executorId();
          Optional<List<List<BlockManagerId>>> copies =
              holders
                  .filter(any -> suspects.contains(blocks))
                  .map(
                      found ->
                          found.of(
                              blocks.shuffleId,
                              Arrays.copyOf(blocks.mapIds, blocks.ranges),
                              ownerId));
          for (int range : left.stream().toArray()) {
            Optional<BlockManagerId> copy =
                copies.flatMap(
                    all ->
                        all.get(range).stream()
                            .filter(holder -> !holder.executorId().equals(ownerId))
                            .findFirst());
            counters.add(Counter.COPY_BLOCKS_READ, copy.isPresent() ? blocks.blockCount(range) : 0);
            byOwner
                .computeIfAbsent(copy.orElse(blocks.owner), owner -> new ArrayList<>())
                .addAll(blocks.blocksOf(range));
          }
        });
    return byOwner;
  }

  /**
   * Spark's batch fetch reads all of a map output from the first block asked for to the last. So it
   * must not be used if a range between those takes another path.
   */
  public boolean allowBatchFetch() {
    for (var entry : ranges.entrySet()) {
      long[] mapIds = entry.getKey().mapIds;
      int[] left = entry.getValue().stream().toArray();
      for (int i = 1; i < left.length; i++) {
        if (mapIds[left[i]] == mapIds[left[i - 1]] && left[i] != left[i - 1] + 1) {
          return false;
        }
      }
    }
    return true;
  }
}
