package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.shuffle.metrics.HeldResources;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What must stay bounded as blocks, shuffles and peers grow. */
@Timeout(180)
class ScaleTest {
  @TempDir Path folder;

  @Test
  void roundTripsDoNotGrowWithBlocks() throws IOException {
    try (TestCluster cluster = new TestCluster(folder)) {
      Member owner = cluster.join();
      Member reader = cluster.join();
      for (int maps : new int[] {10, 1000}) {
        List<Output> outputs = owner.writeMany(maps, maps, 1000, 100);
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
        outputs.addAll(cluster.join().writeMany(0, 1, peer % 2 == 0 ? 2000 : 200, 100));
      }
      for (int partition = 0; partition < 2; partition++) {
        assertThat(reader.readAll(outputs, partition).counters())
            .containsEntry("read.blocks", 150L)
            .containsEntry("write.blocks", 150L)
            .containsEntry("remote.retries", 0L);
        assertThat(reader.resources.budget().connections()).isBetween(1, 16);
      }
      await()
          .atMost(Duration.ofSeconds(60))
          .until(
              () ->
                  Stream.concat(Stream.of(reader), outputs.stream().map(Output::owner))
                      .map(member -> member.resources.budget())
                      .allMatch(budget -> budget.connections() == 0 && budget.regions() == 0));
    }
  }

  @Test
  void theLastOfManyShufflesOverTheBudgetStillUsesRead() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "pinned.max=2m")) {
      Member owner = cluster.join();
      Member reader = cluster.join();
      for (int shuffleId = 0; shuffleId < 20; shuffleId++) {
        Result result = reader.readAll(owner.writeMany(shuffleId, 12, 100_000, 150_000), 1);
        assertThat(result.counter("read.blocks")).as("shuffle " + shuffleId).isBetween(1L, 11L);
        assertThat(owner.resources.budget().pinnedBytes()).isLessThanOrEqualTo(2 << 20);
      }
    }
  }

  @Test
  void slowTasksWithTwoShufflesEachShareATinyPoolAndATinyCache() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "buffers.max=256k", "openOutputs.max=3")) {
      Member reader = cluster.join();
      SplittableRandom random = new SplittableRandom(7);
      List<List<Output>> shuffles = List.of(new ArrayList<>(), new ArrayList<>());
      for (Member owner : List.of(reader, cluster.join(), cluster.join())) {
        for (int map = 0; map < 20; map++) {
          shuffles
              .get(map % 2)
              .add(owner.write(map % 2, random.ints(8, 0, 1 << random.nextInt(1, 18)).toArray()));
        }
      }
      ExecutorService tasks = Executors.newFixedThreadPool(8);
      IntStream.range(0, 32)
          .mapToObj(
              task ->
                  CompletableFuture.runAsync(
                      () -> readSlowlyInTurns(reader, shuffles, task % 8), tasks))
          .toList()
          .forEach(CompletableFuture::join);
      tasks.shutdown();
      assertThat(reader.resources.forFetching().outputs().size()).isLessThanOrEqualTo(3);
      assertThat(reader.resources.forFetching().buffers().borrowed()).isZero();
      assertThat(reader.resources.budget().pinnedBytes()).isLessThanOrEqualTo(128 << 10);
    }
  }

  private static void readSlowlyInTurns(Member reader, List<List<Output>> shuffles, int partition) {
    try (TestTask left = new TestTask(reader, shuffles.get(0), partition);
        TestTask right = new TestTask(reader, shuffles.get(1), partition)) {
      while (left.step() && right.step()) {
        assertThat(reader.resources.budget().pinnedBytes()).isLessThanOrEqualTo(128 << 10);
        LockSupport.parkNanos(5_000_000);
      }
      left.finish().holdsAll(shuffles.get(0), partition);
      right.finish().holdsAll(shuffles.get(1), partition);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false"})
  @Tag("slow")
  void seventyThousandOutputsNeedFewMappingsAndRegions(String setting) throws IOException {
    try (TestCluster cluster = new TestCluster(folder, setting)) {
      Member owner = cluster.join();
      Member reader = cluster.join();
      // Each is just large enough to be mapped and registered. Links spare the disk.
      Output model = owner.write(0, 2100, 20);
      List<Output> outputs = new ArrayList<>();
      for (int map = 2; map < 70_002; map++) {
        Output output = new Output(owner, 0, map, model.blocks());
        if (map % 30_000 == 0) { // A file can have only so many names.
          Files.copy(model.files().data(), output.files().data());
          Files.copy(model.files().index(), output.files().index());
          model = output;
        } else {
          Files.createLink(output.files().data(), model.files().data());
          Files.createLink(output.files().index(), model.files().index());
        }
        outputs.add(output);
      }
      reader.readAll(outputs, 1);
      assertThat(owner.resources.holdings().regions()).isLessThanOrEqualTo(8192);
      assertThat(
              owner.resources.holdings().openOutputs() + reader.resources.holdings().openOutputs())
          .isEqualTo(4096);
      assertThat(Files.readAllLines(Path.of("/proc/self/maps")).size())
          .as("mappings of both executors")
          .isLessThan(25_000);
    }
  }

  @ParameterizedTest
  @CsvSource({"mapPeers=true,mapped.bytes", "mapPeers=false,write.bytes"})
  void aBlockOfOverTwoGibibytesStreamsThroughASmallPool(String setting, String counter)
      throws IOException {
    long size = 2560L << 20;
    try (TestCluster cluster =
        new TestCluster(folder, setting, "buffers.max=64m", "timeout=120s")) {
      Member reader = cluster.join();
      Output output = cluster.join().write(0, 1, 700);
      // Zeros, but for each mebibyte's number at its start.
      try (RandomAccessFile data = new RandomAccessFile(output.files().data().toFile(), "rw")) {
        data.setLength(0);
        for (int i = 0; i < 2560; i++) {
          data.seek((long) i << 20);
          data.writeInt(i + 1);
        }
        data.getChannel().write(output.blocks().get(1).duplicate(), size);
      }
      Files.write(
          output.files().index(),
          ByteBuffer.allocate(24).putLong(0).putLong(size).putLong(size + 700).array());
      try (TestTask task = new TestTask(reader, List.of(output), 0)) {
        assertThat(task.blocks.next()).isTrue();
        ByteBuffer expected = ByteBuffer.allocate(1 << 20);
        byte[] got = new byte[1 << 20];
        for (int i = 0; i < 2560; i++) {
          for (int at = 0; at < got.length; ) {
            int count = task.blocks.read(got, at, got.length - at);
            assertThat(count).isPositive();
            at += count;
          }
          assertThat(expected.putInt(0, i + 1).mismatch(ByteBuffer.wrap(got))).isEqualTo(-1);
          assertThat(reader.resources.budget().pinnedBytes()).isLessThanOrEqualTo(64 << 20);
        }
        assertThat(task.blocks.read(got, 0, 1)).isEqualTo(-1);
        assertThat(task.finish().counter(counter)).isEqualTo(size);
      }
      reader.readAll(List.of(output), 1);
    }
  }

  @Test
  void hundredsOfShufflesSomeCancelledLeaveNothingBehind() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "idleTimeout=1s", "buffers.max=256k")) {
      List<Member> members = List.of(cluster.join(), cluster.join());
      for (int shuffleId = 0; shuffleId < 300; shuffleId++) {
        List<Output> outputs = new ArrayList<>();
        for (Member owner : members) {
          outputs.addAll(List.of(owner.write(shuffleId, 30_000), owner.write(shuffleId, 200)));
        }
        boolean cancelled = shuffleId % 3 == 0;
        if (!cancelled) {
          members.get(shuffleId % 2).readAll(outputs, 0);
        }
        for (Member member : members) {
          member.resources.forget(shuffleId);
        }
        if (cancelled) { // Its task goes on for a moment after Spark has removed the shuffle.
          try (TestTask task = new TestTask(members.get(shuffleId % 2), outputs, 0)) {
            for (int block = 0; block < 3; block++) {
              assertThat(task.step()).isTrue();
            }
          }
        }
      }
      await()
          .atMost(Duration.ofSeconds(60))
          .untilAsserted(
              () ->
                  assertThat(members)
                      .extracting(member -> member.resources.holdings())
                      .containsOnly(HeldResources.NONE));
      assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain(folder.toString());
    }
  }
}
