package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.spark.shuffle.FetchFailedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** More peers than connections. */
@Timeout(120)
class ConnectionLimitTest {
  @TempDir Path folder;

  /** Each task has two readers open, and stops one in the middle to advance the other. */
  @ParameterizedTest
  @ValueSource(ints = {2, 4})
  void fourExecutorsReadFromEachOtherWithoutTcp(int limit) throws IOException {
    try (TestCluster cluster =
        new TestCluster(folder, "connections.max=" + limit, "buffers.max=1m")) {
      List<Member> members = new ArrayList<>();
      List<Output> left = new ArrayList<>();
      List<Output> right = new ArrayList<>();
      for (int i = 0; i < 4; i++) {
        members.add(cluster.join());
        left.addAll(members.get(i).writeMany(0, 3, 40_000, 90_000));
        right.addAll(members.get(i).writeMany(1, 3, 300, 200));
      }
      IntStream.range(0, 8)
          .mapToObj(
              thread ->
                  CompletableFuture.runAsync(
                      () -> {
                        for (int task = 0; task < 10; task++) {
                          join(members.get(thread % 4), left, right, task % 2);
                          assertThat(members.get(thread % 4).resources.holdings().connections())
                              .isLessThanOrEqualTo(limit);
                        }
                      },
                      work -> new Thread(work).start()))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  private static void join(Member reader, List<Output> left, List<Output> right, int partition) {
    try (TestTask first = new TestTask(reader, left, partition);
        TestTask second = new TestTask(reader, right, partition)) {
      while (first.step() && second.step()) {}
      assertThat(first.finish().holdsAll(left, partition).counter("read.bytes")).isPositive();
      assertThat(second.finish().holdsAll(right, partition).counter("write.bytes")).isPositive();
    }
  }

  @Test
  void idleInboundConnectionsGiveWayToOtherReadersAndToTheOwnersOwnTasks() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "connections.max=2")) {
      Member owner = cluster.join();
      List<Output> outputs = owner.writeMany(0, 2, 5000);
      for (int reader = 0; reader < 5; reader++) {
        assertThat(cluster.join().readAll(outputs, 0).counter("remote.retries")).isZero();
      }
      // A reader that comes back before the first has gone makes a second give way.
      assertThat(owner.resources.holdings().connections()).isBetween(1, 2);
      assertThat(owner.readAll(cluster.join().writeMany(0, 2, 5000), 0).counter("remote.retries"))
          .isZero();
    }
  }

  @Test
  void aRefusalThatLastsNamesItsCauseAndTheFix() throws IOException {
    try (TestCluster cluster =
        new TestCluster(folder, "connections.max=2", "mode=required", "timeout=1s")) {
      Member owner = cluster.join();
      owner.resources.budget().reserveConnection();
      owner.resources.budget().reserveConnection();
      assertThatThrownBy(() -> cluster.join().read(owner.writeMany(0, 1, 5000), 0))
          .isInstanceOf(FetchFailedException.class)
          .hasMessageContainingAll("The peer has no room", "raise spark.faro.connections.max");
    }
  }
}
