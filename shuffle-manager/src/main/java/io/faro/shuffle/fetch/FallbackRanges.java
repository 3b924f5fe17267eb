package io.faro.shuffle.fetch;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import scala.Tuple3;

/** The ranges that a reader leaves to Spark's own fetch. It runs on the task's thread. */
public final class FallbackRanges {
  private final Map<OwnerBlocks, BitSet> ranges = new LinkedHashMap<>();

  void add(OwnerBlocks blocks, int range) {
    ranges.computeIfAbsent(blocks, key -> new BitSet()).set(range);
  }

  public boolean isEmpty() {
    return ranges.isEmpty();
  }

  /** Each owner's blocks, in the order of the map output tracker. */
  public Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> byOwner() {
    Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> byOwner = new LinkedHashMap<>();
    ranges.forEach(
        (blocks, left) -> {
          var list = byOwner.computeIfAbsent(blocks.owner, owner -> new ArrayList<>());
          left.stream().forEach(range -> list.addAll(blocks.blocksOf(range)));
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
