package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What must stay bounded as blocks, shuffles and peers grow. */
@Timeout(180)
class ScaleTest {
  @TempDir Path folder;

  private static List<Output> write(Member owner, int shuffleId, int maps, int... sizes)
      throws IOException {
    List<Output> outputs = new ArrayList<>();
    for (int map = 0; map < maps; map++) {
      outputs.add(owner.write(shuffleId, sizes));
    }
    return outputs;
  }

  @Test
  void roundTripsDoNotGrowWithBlocks() throws IOException {
    try (TestCluster cluster = new TestCluster(folder)) {
      Member owner = cluster.join();
      Member reader = cluster.join();
      for (int maps : new int[] {10, 1000}) {
        List<Output> outputs = write(owner, maps, maps, 1000, 100);
        reader.readAll(outputs, 0);
        Result cached = reader.readAll(outputs, 1);
        assertThat(cached.counter("read.blocks")).isEqualTo(maps);
        // One for the indexes, one for the data, and perhaps one that renews the lease.
        assertThat(cached.counter("remote.roundTrips")).isBetween(2L, 3L);
      }
    }
  }

  @Test
  void hundredsOfPeersShareFewConnectionsWhichCloseWhenIdle() throws IOException {
    try (TestCluster cluster =
        new TestCluster(
            folder, "connections.max=32", "idleTimeout=2s", "pinned.max=8m", "regions.max=256")) {
      Member reader = cluster.join();
      List<Output> outputs = new ArrayList<>();
      for (int peer = 0; peer < 300; peer++) {
        outputs.addAll(write(cluster.join(), 0, 1, peer % 2 == 0 ? 2000 : 200, 100));
      }
      for (int partition = 0; partition < 2; partition++) {
        assertThat(reader.readAll(outputs, partition).counters())
            .containsEntry("read.blocks", 150L)
            .containsEntry("write.blocks", 150L)
            .containsEntry("remote.retries", 0L);
        assertThat(reader.node.budget().connections()).isBetween(1, 16);
      }
      await()
          .atMost(Duration.ofSeconds(60))
          .until(
              () ->
                  Stream.concat(Stream.of(reader), outputs.stream().map(Output::owner))
                      .map(member -> member.node.budget())
                      .allMatch(budget -> budget.connections() == 0 && budget.regions() == 0));
    }
  }

  @Test
  void theLastOfManyShufflesOverTheBudgetStillUsesRead() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "pinned.max=2m")) {
      Member owner = cluster.join();
      Member reader = cluster.join();
      for (int shuffleId = 0; shuffleId < 20; shuffleId++) {
        Result result = reader.readAll(write(owner, shuffleId, 12, 100_000, 150_000), 1);
        assertThat(result.counter("read.blocks")).as("shuffle " + shuffleId).isBetween(1L, 11L);
        assertThat(owner.node.budget().pinnedBytes()).isLessThanOrEqualTo(2 << 20);
      }
    }
  }

  @Test
  void manyTasksShareATinyPoolAndATinyCache() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "buffers.max=256k", "openOutputs.max=3")) {
      Member reader = cluster.join();
      SplittableRandom random = new SplittableRandom(7);
      List<Output> outputs = new ArrayList<>();
      for (Member owner : List.of(reader, cluster.join(), cluster.join())) {
        for (int map = 0; map < 20; map++) {
          outputs.add(owner.write(0, random.ints(8, 0, 1 << random.nextInt(1, 18)).toArray()));
        }
      }
      ExecutorService tasks = Executors.newFixedThreadPool(8);
      IntStream.range(0, 32)
          .mapToObj(
              task -> CompletableFuture.runAsync(() -> reader.readAll(outputs, task % 8), tasks))
          .toList()
          .forEach(CompletableFuture::join);
      tasks.shutdown();
      assertThat(reader.node.sources().outputs().size()).isLessThanOrEqualTo(3);
      assertThat(reader.node.sources().buffers().borrowed()).isZero();
      assertThat(reader.node.budget().pinnedBytes()).isLessThanOrEqualTo(128 << 10);
    }
  }
}
