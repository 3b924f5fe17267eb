package io.faro.shuffle;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.shuffle.fetch.FetchContext;
import io.faro.shuffle.fetch.Holders;
import io.faro.shuffle.fetch.OneSidedBlockSource;
import io.faro.shuffle.fetch.OwnerBlocks;
import io.faro.shuffle.metrics.Counters;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.TaskKilledException;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Option;
import scala.Tuple3;

/** One task's read of one partition, block by block. */
final class TestTask implements AutoCloseable {
  final OneSidedBlockSource blocks;
  volatile boolean killed;
  private final Counters counters = new Counters();
  private final FetchContext task;
  private final List<ByteBuffer> got = new ArrayList<>();
  private final byte[] chunk = new byte[10_000];

  TestTask(Member reader, List<Output> outputs, int partition) {
    this(reader, outputs, partition, Optional.empty());
  }

  TestTask(Member reader, List<Output> outputs, int partition, Optional<Holders> holders) {
    int shuffleId = outputs.get(0).shuffleId();
    Map<String, List<Tuple3<BlockId, Object, Object>>> byOwner = new LinkedHashMap<>();
    for (Output output : outputs) {
      long size = output.blocks().get(partition).remaining();
      if (size > 0) {
        byOwner
            .computeIfAbsent(output.owner().id, key -> new ArrayList<>())
            .add(
                new Tuple3<>(
                    new ShuffleBlockId(shuffleId, output.mapId(), partition),
                    size,
                    (int) output.mapId()));
      }
    }
    List<OwnerBlocks> owners =
        byOwner.entrySet().stream()
            .map(
                owner ->
                    new OwnerBlocks(
                        BlockManagerId.apply(owner.getKey(), "localhost", 1, Option.empty()),
                        shuffleId,
                        owner.getValue(),
                        false))
            .toList();
    task =
        new FetchContext(
            reader.resources.forFetching(),
            counters,
            new TempShuffleReadMetrics(),
            this::throwIfKilled,
            false,
            holders);
    blocks = new OneSidedBlockSource(task, reader.id, shuffleId, owners);
  }

  private void throwIfKilled() {
    if (killed) {
      throw new TaskKilledException();
    }
  }

  /** Takes one more block, if there is one. */
  boolean step() {
    if (!blocks.next()) {
      return false;
    }
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    for (int count = blocks.read(chunk, 0, chunk.length);
        count >= 0;
        count = blocks.read(chunk, 0, chunk.length)) {
      block.write(chunk, 0, count);
    }
    return got.add(ByteBuffer.wrap(block.toByteArray()));
  }

  Result finish() {
    while (step()) {}
    return result();
  }

  Result result() {
    task.flushMetrics();
    return new Result(
        got,
        task.takeLeftToTcp().byOwner(Optional.empty(), counters).values().stream()
            .mapToLong(List::size)
            .sum(),
        counters.byName());
  }

  @Override
  public void close() {
    blocks.close();
  }
}
