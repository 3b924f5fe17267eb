package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Who can reach shm segments, and what is left of them afterwards. */
@Timeout(60)
class ShmPrivacyTest {
  private final Budget budget = new Budget(1 << 20, 16, 8);
  private final Queue<byte[]> heard = new ConcurrentLinkedQueue<>();

  private Transport open() throws IOException {
    return TransportKind.SHM.open("private", budget, (connection, message) -> heard.add(message));
  }

  @Test
  void onlyItsUserCanEnterTheFolderAndNothingOutlivesIt() throws IOException {
    Path folder;
    try (Transport transport = open()) {
      folder = Path.of(transport.address());
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)))
          .isEqualTo("rwx------");
      assertThat(helpersOf(folder)).isEqualTo(1);
    }
    assertThat(folder).doesNotExist();
    await().until(() -> helpersOf(folder) == 0);
  }

  private static long helpersOf(Path folder) {
    return ProcessHandle.current()
        .children()
        .filter(child -> child.info().commandLine().orElse("").contains(folder.toString()))
        .count();
  }

  @Test
  void theOnlyProcessOnAHostLeavesNothingWhenItIsKilled() throws Exception {
    try (PeerProcess doomed = new PeerProcess(TransportKind.SHM)) {
      doomed.allocate(100, Access.REMOTE_READ, 1);
      doomed.signal("KILL");
      await().until(() -> !Files.exists(Path.of(doomed.address)));
    }
  }

  @Test
  void whatAKilledContainerLeavesGoesWithTheNextTransport() throws Exception {
    try (PeerProcess doomed = new PeerProcess(TransportKind.SHM)) {
      doomed.killWithItsChildren();
      try (Transport next = open()) {
        await().until(() -> !Files.exists(Path.of(doomed.address)));
        assertThat(Path.of(next.address())).exists();
      }
    }
  }

  /** The handshake breaks off or goes wrong after each of its frames, in many ways. */
  @Test
  void aClientThatProvesNothingIsNeverHeardAndLeavesNothingBehind() throws Exception {
    SplittableRandom random = new SplittableRandom(3);
    try (Transport server = open()) {
      for (int round = 0; round < 200; round++) {
        try (SocketChannel client =
            SocketChannel.open(UnixDomainSocketAddress.of(Path.of(server.address(), "socket")))) {
          ByteBuffer frames = ByteBuffer.allocate(1000);
          for (int frame = 0; frame < round % 4; frame++) {
            byte[] bytes = PeerProcess.randomBytes(random.nextInt(1, 80), random.nextLong());
            frames.putInt(random.nextInt(10) == 0 ? random.nextInt() : bytes.length).put(bytes);
          }
          client.write(frames.flip());
        }
      }
      await().ignoreExceptions().until(() -> connects(server));
      await().until(() -> budget.connections() == 0);
      assertThat(heard).isEmpty();
    }
  }

  private boolean connects(Transport server) throws Exception {
    try (Transport client = open()) {
      return client.connect(server.address(), Deadline.afterMs(10_000)).get().isOpen();
    }
  }
}
