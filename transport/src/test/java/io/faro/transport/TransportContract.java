package io.faro.transport;

import static io.faro.transport.PeerProcess.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every transport promises, shown between two processes. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(180)
public abstract class TransportContract {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final TransportKind kind;
  private final BlockingQueue<byte[]> messages = new LinkedBlockingQueue<>();
  private final Set<Connection> closed = ConcurrentHashMap.newKeySet();
  private final Receiver receiver =
      new Receiver() {
        @Override
        public void onMessage(Connection connection, byte[] message) {
          messages.add(message);
        }

        @Override
        public void onClosed(Connection connection, IOException cause) {
          closed.add(connection);
        }
      };
  private PeerProcess peer;
  private Budget budget;
  private Transport transport;
  private Connection connection;

  protected TransportContract(TransportKind kind) {
    this.kind = kind;
  }

  @BeforeAll
  void startPeer() throws IOException {
    peer = new PeerProcess(kind);
  }

  @AfterAll
  void stopPeer() throws InterruptedException {
    peer.close();
  }

  @BeforeEach
  void connect() throws Exception {
    messages.clear();
    budget = new Budget(16 << 20, 64, 8);
    transport = kind.open(PeerProcess.SECRET, budget, receiver);
    connection = transport.connect(peer.address, soon()).get();
  }

  @AfterEach
  void closingReturnsEverything() {
    transport.close();
    await().atMost(PATIENCE).until(() -> budget.connections() == 0);
    assertThat(budget.pinnedBytes()).isZero();
    assertThat(budget.regions()).isZero();
  }

  private static Deadline soon() {
    return Deadline.afterMs(PATIENCE.toMillis());
  }

  private Batch whole(RemoteRegion remote) throws IOException {
    Batch batch = new Batch(transport.allocate(remote.sizeBytes(), Access.LOCAL));
    batch.add(0, remote, 0, remote.sizeBytes());
    return batch;
  }

  private static void assertHolds(Batch batch, byte[] expected) {
    assertThat(batch.local().memory().mismatch(ByteBuffer.wrap(expected))).isEqualTo(-1);
  }

  private void assertKills(CompletableFuture<Void> operation) {
    assertThatThrownBy(operation::get).hasCauseInstanceOf(IOException.class);
    assertThat(connection.isOpen()).isFalse();
    await().atMost(PATIENCE).until(() -> closed.contains(connection));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4097, 3 << 20})
  void readsARegisteredFile(int size) throws Exception {
    Batch batch = whole(peer.register(size, size));
    connection.read(batch, soon()).get();
    assertHolds(batch, randomBytes(size, size));
  }

  @Test
  void gathersFarMoreCopiesThanASendQueueHolds() throws Exception {
    RemoteRegion[] remotes = {peer.allocate(9000, Access.REMOTE_READ, 0), peer.register(9000, 1)};
    byte[][] contents = {randomBytes(9000, 0), randomBytes(9000, 1)};
    byte[] expected = new byte[100_000];
    Batch batch = new Batch(transport.allocate(expected.length, Access.LOCAL));
    Random random = new Random(7);
    for (int i = 0; i < 999; i++) {
      int which = random.nextInt(2);
      int offset = random.nextInt(8900);
      int length = random.nextInt(100);
      batch.add(100 * i, remotes[which], offset, length);
      System.arraycopy(contents[which], offset, expected, 100 * i, length);
    }
    connection.read(batch, soon()).get();
    assertHolds(batch, expected);
  }

  @Test
  void writesOnlyWhereItIsTold() throws Exception {
    RemoteRegion remote = peer.allocate(300_000, Access.REMOTE_WRITE, 2);
    byte[] source = randomBytes(200_000, 3);
    Batch batch = new Batch(transport.allocate(source.length, Access.LOCAL));
    batch.local().memory().put(0, source);
    batch.add(0, remote, 17, 150_000);
    batch.add(199_999, remote, 299_999, 1);
    connection.write(batch, soon()).get();
    ByteBuffer expected = ByteBuffer.wrap(randomBytes(300_000, 2));
    expected.put(17, source, 0, 150_000).put(299_999, source[199_999]);
    assertThat(peer.hashOf(remote)).isEqualTo(expected.hashCode());
  }

  @Test
  void servesManyThreadsAtOnce() throws Exception {
    List<Callable<Batch>> readers = new ArrayList<>();
    for (int seed = 0; seed < 6; seed++) {
      Batch batch = whole(peer.allocate(20_000, Access.REMOTE_READ, seed));
      readers.add(
          () -> {
            for (int i = 0; i < 30; i++) {
              connection.read(batch, soon()).get();
            }
            return batch;
          });
    }
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Future<Batch>> results = threads.invokeAll(readers);
    threads.shutdown();
    for (int seed = 0; seed < 6; seed++) {
      assertHolds(results.get(seed).get(), randomBytes(20_000, seed));
    }
  }

  @Test
  void messagesArriveWholeAndInOrder() throws Exception {
    List<byte[]> sent = new ArrayList<>();
    List<CompletableFuture<Void>> sends = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      sent.add(randomBytes(i % 3 == 0 ? Connection.MAX_MESSAGE_BYTES : i, i));
      sends.add(connection.send(sent.get(i).clone(), soon()));
    }
    for (int i = 0; i < sent.size(); i++) {
      sends.get(i).get();
      assertThat(Arrays.equals(messages.take(), sent.get(i))).as("message %d", i).isTrue();
    }
  }

  @Test
  void refusesWhatCannotBeSentAndStaysOpen() throws Exception {
    assertThatThrownBy(() -> connection.send(new byte[4097], soon()))
        .hasMessageContaining("A message has 1 to 40");
    Batch batch = new Batch(transport.allocate(10, Access.LOCAL));
    assertThatThrownBy(() -> batch.add(5, new RemoteRegion(1, 0, 99), 0, 6))
        .isInstanceOf(IndexOutOfBoundsException.class);
    connection.read(batch, soon()).get();
    assertThat(connection.isOpen()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(
      value = Access.class,
      names = {"LOCAL", "REMOTE_WRITE"})
  void cannotReadWithoutTheRight(Access access) throws Exception {
    assertKills(connection.read(whole(peer.allocate(100, access, 4)), soon()));
  }

  @Test
  void cannotWriteAPublishedFile() throws Exception {
    RemoteRegion remote = peer.register(100, 5);
    assertKills(connection.write(whole(remote), soon()));
    assertThat(peer.hashOf(remote)).isEqualTo(ByteBuffer.wrap(randomBytes(100, 5)).hashCode());
  }

  @Test
  void cannotReadPastARegion() throws Exception {
    RemoteRegion real = peer.allocate(100, Access.REMOTE_READ, 6);
    assertKills(connection.read(whole(new RemoteRegion(real.key(), real.address(), 101)), soon()));
  }

  @Test
  void aStaleKeyKillsTheConnectionAndANewOneWorks() throws Exception {
    RemoteRegion remote = peer.allocate(100, Access.REMOTE_READ, 7);
    Batch stale = whole(remote);
    connection.read(stale, soon()).get();
    peer.free(remote);
    Batch fresh = whole(peer.allocate(100, Access.REMOTE_READ, 8));
    assertKills(connection.read(stale, soon()));
    assertKills(connection.read(fresh, soon()));
    transport.connect(peer.address, soon()).get().read(fresh, soon()).get();
    assertHolds(fresh, randomBytes(100, 8));
  }

  @Test
  void readsNeedNoHelpFromAPausedOwner() throws Exception {
    Batch batch = whole(peer.register(50_000, 9));
    peer.signal("STOP");
    try {
      connection.read(batch, soon()).get();
    } finally {
      peer.signal("CONT");
    }
    assertHolds(batch, randomBytes(50_000, 9));
  }

  @Test
  void messagesAndConnectionsToAPausedPeerMissTheirDeadlines() throws Exception {
    peer.signal("STOP");
    try {
      CompletableFuture<Void> last = null;
      for (int i = 0; i < 500; i++) {
        last = connection.send(new byte[Connection.MAX_MESSAGE_BYTES], Deadline.afterMs(500));
      }
      assertThatThrownBy(last::get).hasCauseInstanceOf(DeadlineException.class);
      assertThatThrownBy(transport.connect(peer.address, Deadline.afterMs(500))::get)
          .hasCauseInstanceOf(DeadlineException.class);
    } finally {
      peer.signal("CONT");
    }
  }

  @Test
  void aKilledPeerClosesItsConnections() throws Exception {
    try (PeerProcess doomed = new PeerProcess(kind)) {
      connection = transport.connect(doomed.address, soon()).get();
      Batch batch = whole(doomed.allocate(100, Access.REMOTE_READ, 10));
      doomed.signal("KILL");
      await().atMost(PATIENCE).until(() -> !connection.isOpen());
      assertKills(connection.read(batch, soon()));
      assertThatThrownBy(transport.connect(doomed.address, Deadline.afterMs(5000))::get)
          .hasCauseInstanceOf(IOException.class);
      if (kind == TransportKind.SHM) {
        await().atMost(PATIENCE).until(() -> !Files.exists(Path.of(doomed.address)));
      }
    }
  }

  @Test
  void aPeerWithAnotherSecretGetsNoConnection() throws Exception {
    try (Transport stranger = kind.open("other", new Budget(1 << 20, 16, 2), receiver)) {
      assertThatThrownBy(stranger.connect(peer.address, soon())::get)
          .hasMessageContaining("secret");
    }
  }

  @Test
  void aListenerWithoutRoomSaysSoAndAcceptsOnceItHasRoom() throws Exception {
    Budget full = new Budget(1 << 20, 16, 2);
    AtomicInteger shortages = new AtomicInteger();
    full.limitConnections(1, shortages::incrementAndGet);
    full.reserveConnection();
    try (Transport listener = kind.open(PeerProcess.SECRET, full, receiver)) {
      assertThatThrownBy(transport.connect(listener.address(), soon())::get)
          .hasCauseInstanceOf(ConnectionLimitException.class)
          .hasMessageContaining("The peer has no room");
      // A request whose answer is slow is sent again, and each one that is refused counts.
      int refused = shortages.get();
      assertThat(refused).isPositive();
      full.releaseConnection();
      assertThat(transport.connect(listener.address(), soon()).get().isOpen()).isTrue();
      assertThat(shortages).hasValue(refused);
    }
  }

  @Test
  @Timeout(900)
  void sixtyFourConnectionsOpenAtOnceInBothDirections() throws Exception {
    try (Transport busy =
        kind.open(PeerProcess.SECRET, new Budget(64 << 20, 2048, 1024), receiver)) {
      for (int round = Integer.getInteger("faro.connectRounds", 20); round > 0; round--) {
        assertThat(
                peer.connectTo(
                    busy.address(),
                    64,
                    () -> assertThat(PeerProcess.connectAtOnce(busy, peer.address, 64)).isEmpty()))
            .isEqualTo("[]");
      }
    }
  }

  /** On a host with several cards, these take different ones. */
  @Test
  void oneKeyServesOnEveryConnectionUntilItsRegionCloses() throws Exception {
    RemoteRegion remote = peer.allocate(5000, Access.REMOTE_READ, 11);
    List<Connection> all = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      all.add(transport.connect(peer.address, soon()).get());
    }
    for (Connection each : all.subList(0, 4)) {
      Batch batch = whole(remote);
      each.read(batch, soon()).get();
      assertHolds(batch, randomBytes(5000, 11));
    }
    peer.free(remote);
    for (Connection each : all) {
      connection = each;
      assertKills(each.read(whole(remote), soon()));
    }
  }

  @Test
  void theBudgetBoundsRegionsAndConnections() throws Exception {
    long before = budget.pinnedBytes();
    try (Region large = transport.allocate(10 << 20, Access.REMOTE_WRITE)) {
      assertThat(budget.pinnedBytes()).isEqualTo(before + large.remote().sizeBytes());
      assertThatThrownBy(() -> transport.allocate(10 << 20, Access.LOCAL))
          .hasMessageContaining("budget");
    }
    assertThat(budget.pinnedBytes()).isEqualTo(before);
    for (int i = 1; i < budget.maxConnections(); i++) {
      transport.connect(peer.address, soon()).get();
    }
    assertThatThrownBy(transport.connect(peer.address, soon())::get)
        .hasMessageContaining("connection");
    connection.close();
    assertThat(transport.connect(peer.address, soon()).get().isOpen()).isTrue();
  }
}
