package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.protocol.IndexEntry;
import io.netty.buffer.ByteBuf;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;

/** Fetches one of Spark's requests into the kind of memory in which Netty would have put it. */
final class WholeBlocks {
  private static final int CHUNK_BYTES = 64 << 10;

  private WholeBlocks() {}

  /** Whether each range's index entries fit one transfer. */
  static boolean canFetch(
      ExecutorFetchResources resources, BlockManagerId owner, List<ShuffleBlockBatchId> ranges) {
    int bufferBytes =
        resources.peers().find(List.of(owner.executorId())).values().stream()
            .mapToInt(peer -> peer.transferBytes(resources.buffers().bufferBytes()))
            .reduce(resources.buffers().bufferBytes(), Math::min);
    return ranges.stream()
        .allMatch(
            range -> range.endReduceId() - range.startReduceId() < bufferBytes / IndexEntry.BYTES);
  }

  /**
   * The bytes by their range's position, which the caller releases. The counters have the reasons
   * for those that are missing. Where a task would get a FetchFailed, this throws it.
   */
  static Map<Integer, ByteBuf> fetch(
      ExecutorFetchResources resources,
      String ownExecutorId,
      BlockManagerId owner,
      List<ShuffleBlockBatchId> ranges,
      Counters counters) {
    FetchContext context =
        new FetchContext(
            resources, counters, new TempShuffleReadMetrics(), () -> {}, true, Optional.empty());
    OwnerBlocks blocks = OwnerBlocks.ofRanges(owner, ranges);
    Map<Integer, ByteBuf> fetched = new HashMap<>();
    byte[] chunk = new byte[CHUNK_BYTES];
    try (BlockSource source =
        new OneSidedBlockSource(context, ownExecutorId, blocks.shuffleId, List.of(blocks))) {
      while (source.next()) {
        BlockOutcomes.Delivery delivery = context.outcomes.lastDelivery();
        ByteBuf bytes =
            NettyUtils.getSharedPooledByteBufAllocator(true, false)
                .buffer(Math.toIntExact(delivery.bytes()));
        fetched.put(delivery.range(), bytes);
        for (int count; (count = source.read(chunk, 0, chunk.length)) >= 0; ) {
          bytes.writeBytes(chunk, 0, count);
        }
      }
    } catch (Throwable e) {
      fetched.values().forEach(ByteBuf::release);
      throw e;
    }
    context.flushMetrics();
    return fetched;
  }
}
