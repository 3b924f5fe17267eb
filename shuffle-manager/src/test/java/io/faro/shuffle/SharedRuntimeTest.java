package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.faro.spark.runtime.ExecutorRuntime;
import io.faro.transport.Access;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A second user of an executor's runtime, as an MoE rank is, beside the shuffle. */
@Timeout(60)
class SharedRuntimeTest {
  @TempDir Path folder;
  private TestCluster cluster;
  private TestCluster.Member owner;
  private TestCluster.Member reader;

  private void start(String... settings) throws IOException {
    cluster =
        new TestCluster(
            folder,
            Stream.concat(Stream.of("transports=shm"), Stream.of(settings)).toArray(String[]::new));
    owner = cluster.joinUnscripted();
    reader = cluster.joinUnscripted();
  }

  @AfterEach
  void stop() {
    cluster.close();
  }

  private static Transport shareOf(TestCluster.Member member, BlockingQueue<byte[]> heard) {
    return member.runtime.share((connection, message) -> heard.add(message)).get(0);
  }

  @Test
  void eachUserGetsItsOwnMessagesAndAShareClosesOnlyItsOwnConnections() throws Exception {
    start();
    List<TestCluster.Output> outputs = owner.writeMany(0, 3, 5000);
    reader.readAll(outputs, 0);
    BlockingQueue<byte[]> heard = new LinkedBlockingQueue<>();
    BlockingQueue<byte[]> others = new LinkedBlockingQueue<>();
    try (Transport listening = shareOf(owner, heard);
        Transport bystander = shareOf(owner, others);
        Transport calling = shareOf(reader, others)) {
      assertThat(listening.address()).isNotEqualTo(bystander.address());
      Deadline deadline = Deadline.afterMs(30_000);
      calling.connect(listening.address(), deadline).get().send(new byte[] {0, 7}, deadline).get();
      assertThat(heard.take()).containsExactly(0, 7);
      assertThat(owner.resources.holdings().connections()).isEqualTo(2);
    }
    await().until(() -> owner.resources.holdings().connections() == 1);
    assertThat(others).isEmpty();
    assertThat(reader.readAll(outputs, 0).counter("remote.retries")).isZero();
  }

  @Test
  void underALimitOutputsGiveWayAndComeBack() throws IOException {
    start("pinned.max=8m");
    List<TestCluster.Output> outputs = owner.writeMany(0, 3, 1 << 20);
    assertThat(reader.readAll(outputs, 0).counter("read.blocks")).isEqualTo(3);
    try (Transport share = shareOf(owner, new LinkedBlockingQueue<>());
        Region region = share.allocate(4 << 20, Access.REMOTE_WRITE)) {
      assertThat(owner.resources.holdings().pinnedBytes()).isEqualTo(region.memory().capacity());
      assertThatThrownBy(() -> share.allocate(1 << 20, Access.LOCAL))
          .hasMessageContaining("Raise spark.faro.pinned.max");
      assertThat(reader.readAll(outputs, 0).counter("write.blocks")).isEqualTo(3);
    }
    assertThat(reader.readAll(owner.writeMany(1, 3, 1 << 20), 0).counter("read.blocks"))
        .isEqualTo(3);
  }

  @Test
  void aRuntimeWithoutItsTransportOrUnderALowMemlockLimitDoesNotSuit() throws IOException {
    start();
    assertThat(owner.runtime.suitsAnotherUser(1L << 30)).isTrue();
    owner.runtime.budget().tighten(6 << 20, 8192);
    assertThat(owner.runtime.suitsAnotherUser(128 << 20)).isFalse();
    try (ExecutorRuntime empty =
        new ExecutorRuntime(owner.runtime.settings(), (budget, router) -> List.of())) {
      assertThat(empty.suitsAnotherUser(0)).isFalse();
    }
  }

  @Test
  void withoutALimitTheBudgetGrowsWhileTheShareIsOpen() throws IOException {
    start("spark.executor.memoryOverhead=64m");
    try (Transport share = shareOf(owner, new LinkedBlockingQueue<>());
        Region region = share.allocate(20 << 20, Access.REMOTE_WRITE)) {
      assertThat(owner.runtime.budget().maxBytes())
          .isEqualTo((16 << 20) + region.memory().capacity());
      assertThat(reader.readAll(owner.writeMany(0, 3, 1 << 20), 0).counter("read.blocks"))
          .isEqualTo(3);
    }
    assertThat(owner.runtime.budget().maxBytes()).isEqualTo(16 << 20);
  }
}
