package io.faro.transport;

import static io.faro.transport.PeerProcess.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What a fabric does to a transport. The integration tests run this in two guests, each with two
 * Soft-RoCE devices.
 */
@Timeout(300)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class TwoHostFaults {
  private static final Duration PATIENCE = Duration.ofSeconds(90);
  private static final int BYTES = 1 << 20;
  private static final int PACKET_BYTES = 4096;
  private static PeerProcess peer;

  private final BlockingQueue<byte[]> echoes = new LinkedBlockingQueue<>();
  private Transport transport;
  private RemoteRegion readable;

  @BeforeAll
  static void startPeer() throws IOException {
    peer = new PeerProcess(TransportKind.VERBS);
    // Under emulation the first connection is so slow that its route would count as failed.
    try (Transport first =
        TransportKind.VERBS.open(
            PeerProcess.SECRET, new Budget(1 << 20, 16, 4), (connection, message) -> {})) {
      first.connect(peer.address, soon()).join().close();
    }
  }

  @BeforeEach
  void open() throws IOException {
    transport =
        TransportKind.VERBS.open(
            PeerProcess.SECRET,
            new Budget(64 << 20, 256, 64),
            (connection, message) -> echoes.add(message));
    readable = peer.allocate(BYTES, Access.REMOTE_READ, 1);
  }

  @AfterEach
  void close() {
    transport.close();
  }

  private static Deadline soon() {
    return Deadline.afterMs(PATIENCE.toMillis());
  }

  private Connection connect() {
    return transport.connect(peer.address, soon()).join();
  }

  private void assertReads(Connection connection) throws IOException {
    assertReads(connection, soon());
  }

  private void assertReads(Connection connection, Deadline deadline) throws IOException {
    try (Region local = transport.allocate(BYTES, Access.LOCAL)) {
      Batch batch = new Batch(local);
      batch.add(0, readable, 0, BYTES);
      connection.read(batch, deadline).join();
      assertThat(local.memory().mismatch(ByteBuffer.wrap(randomBytes(BYTES, 1)))).isEqualTo(-1);
    }
  }

  private void assertWritesAndSends(Connection connection) throws Exception {
    RemoteRegion target = peer.allocate(BYTES, Access.REMOTE_WRITE, 2);
    Batch batch = new Batch(transport.allocate(BYTES, Access.LOCAL));
    batch.local().memory().put(0, randomBytes(BYTES, 3));
    batch.add(0, target, 0, BYTES);
    connection.write(batch, soon()).join();
    assertThat(peer.hashOf(target)).isEqualTo(batch.local().memory().hashCode());
    List<CompletableFuture<Void>> sends =
        IntStream.range(0, 60).mapToObj(i -> connection.send(randomBytes(100, i), soon())).toList();
    for (int i = 0; i < sends.size(); i++) {
      sends.get(i).join();
      assertThat(echoes.take()).isEqualTo(randomBytes(100, i));
    }
  }

  private static void assertBothRose(List<Long> before, List<Long> after, long least) {
    assertThat(List.of(after.get(0) - before.get(0), after.get(1) - before.get(1)))
        .allMatch(rise -> rise >= least);
  }

  @Test
  void connectionsSpreadOverBothCardsOfBothHosts() throws Exception {
    Map<String, List<Long>> before =
        Map.of(
            "rxe0",
            Guests.counters("rxe0", "rcvd_pkts"),
            "rxe1",
            Guests.counters("rxe1", "rcvd_pkts"));
    for (int i = 0; i < 4; i++) {
      Connection connection = connect();
      assertReads(connection);
      assertWritesAndSends(connection);
    }
    for (String device : before.keySet()) {
      assertBothRose(
          before.get(device), Guests.counters(device, "rcvd_pkts"), 2L * BYTES / PACKET_BYTES);
    }
    assertThat(Guests.counters("rxe0", "rcvd_rnr_err")).containsOnly(0L);
  }

  @ParameterizedTest
  @CsvSource({"loss 1%,true", "delay 20ms 0ms,false", "delay 2ms reorder 98%,true"})
  void aPoorLinkChangesNoByte(String trouble, boolean breaksTheSequence) throws Exception {
    List<Long> before = Guests.counters("rxe0", "out_of_seq_request");
    Guests.runOnBoth(
        "for link in rdma0 rdma1; do tc qdisc add dev $link root netem " + trouble + "; done");
    try {
      for (Connection connection : List.of(connect(), connect())) {
        assertReads(connection);
        assertWritesAndSends(connection);
      }
    } finally {
      Guests.runOnBoth("for link in rdma0 rdma1; do tc qdisc delete dev $link root; done");
    }
    if (breaksTheSequence) {
      assertThat(Guests.counters("rxe0", "out_of_seq_request")).isNotEqualTo(before);
    }
  }

  /** Late, since Soft-RoCE makes no new connection on a device whose link has been cut for long. */
  @Test
  @Order(Integer.MAX_VALUE - 1)
  void aCutLinkFailsItsConnectionsAndNewOnesTakeTheOther() throws Exception {
    List<Connection> oneOnEach = List.of(connect(), connect());
    Guests.runOnBoth("tc qdisc add dev rdma0 root netem loss 100%");
    try {
      assertThat(
              oneOnEach.stream()
                  .map(
                      connection ->
                          catchThrowable(() -> assertReads(connection, Deadline.afterMs(20_000))))
                  .filter(Objects::nonNull)
                  .toList())
          .singleElement()
          .asString()
          .containsAnyOf("retry", "deadline");
      for (int i = 0; i < 4; i++) {
        assertReads(connect());
      }
      // This one has yet to find out.
      try (Transport newcomer =
          TransportKind.VERBS.open(
              PeerProcess.SECRET, new Budget(1 << 20, 16, 4), (connection, message) -> {})) {
        for (int i = 0; i < 2; i++) {
          assertThat(newcomer.connect(peer.address, soon()).join().isOpen()).isTrue();
        }
      }
    } finally {
      Guests.runOnBoth("tc qdisc delete dev rdma0 root");
    }
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aHostThatDiesFailsItsConnections() throws Exception {
    Connection connection = connect();
    assertReads(connection);
    // It never answers, so nothing waits for it.
    Process crash = new ProcessBuilder(Guests.onPeer("busybox", "reboot", "-n", "-f")).start();
    await()
        .atMost(PATIENCE)
        .until(
            () -> catchThrowable(() -> assertReads(connection, Deadline.afterMs(15_000))) != null);
    crash.destroy();
    assertThat(connection.isOpen()).isFalse();
    assertThatThrownBy(transport.connect(peer.address, Deadline.afterMs(8000))::get)
        .hasCauseInstanceOf(IOException.class);
  }
}
