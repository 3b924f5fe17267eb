package io.faro.bench.transport;

import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.Endpoint;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Times each way of moving bytes to or from a {@link TransportServer}, and prints a {@link Rate}
 * for each turn.
 */
final class TransportClient {
  static final List<Integer> SIZES =
      List.of(1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20);
  private static final int BATCHES_IN_FLIGHT = 2;

  /** As in a shuffle, a batch fills one transfer buffer. */
  private static final int BATCH_BYTES = 512 << 10;

  private static final long DEADLINE_MS = 120_000;

  private interface Step {
    /** Moves the next {@code batchBytes}, from {@code offset} in both regions. */
    void move(int offset, int batchBytes) throws IOException;

    default void finish() {}
  }

  private final TransportServer far;
  private final Connection connection;
  private final Region local;
  private final long turnMs;

  private TransportClient(TransportServer far, Connection connection, Region local, long turnMs) {
    this.far = far;
    this.connection = connection;
    this.local = local;
    this.turnMs = turnMs;
  }

  /**
   * The arguments are the transport, the number of rounds, the length of a turn in ms, the network,
   * and the words of a {@link PeerHost}.
   */
  public static void main(String[] args) throws IOException {
    boolean shm = args[0].equals(ShmTransport.NAME);
    // Shared memory is measured far outside the caches. A card's copies do not go through them.
    int regionBytes = shm ? 256 << 20 : 8 << 20;
    try (TransportServer far =
            new TransportServer(args[0], args[3], PeerHost.of(args[4]), regionBytes);
        Transport transport = TransportServer.open(args[0], args[3], far.secret)) {
      Connection connection =
          transport
              .connect(
                  shm ? far.address : Endpoint.parse(far.address).get(0).toString(),
                  Deadline.afterMs(DEADLINE_MS))
              .join();
      TransportClient near =
          new TransportClient(
              far,
              connection,
              transport.allocate(regionBytes, Access.LOCAL),
              Long.parseLong(args[2]));
      TransportServer.fill(near.local.memory());
      ByteBuffer plain = TransportServer.fill(ByteBuffer.allocateDirect(regionBytes));
      for (int round = 0; round <= Integer.parseInt(args[1]); round++) {
        // Round 0 warms the compiler up and maps the pages.
        for (int size : round == 0 ? List.of(1 << 10, 1 << 20) : SIZES) {
          Rate read = near.oneSided(args[0], size, true);
          List<Rate> rates =
              shm
                  ? List.of(
                      read,
                      near.copy(plain, size),
                      near.oneSided(args[0], size, false),
                      near.tcp(size))
                  : List.of(
                      read,
                      Perftest.run("ib_read_bw", far.host, far.tcp.getAddress(), read, near.turnMs),
                      near.oneSided(args[0], size, false),
                      Perftest.run(
                          "ib_write_bw", far.host, far.tcp.getAddress(), read, near.turnMs),
                      near.tcp(size));
          if (round > 0) {
            rates.forEach(rate -> System.out.println(rate.toLine()));
          }
        }
      }
    }
  }

  private Rate oneSided(String transport, int size, boolean read) throws IOException {
    ArrayDeque<CompletableFuture<Void>> inFlight = new ArrayDeque<>();
    return time(
        transport + (read ? " READ" : " WRITE"),
        size,
        new Step() {
          @Override
          public void move(int offset, int batchBytes) {
            if (inFlight.size() == BATCHES_IN_FLIGHT) {
              inFlight.remove().join();
            }
            Batch batch = new Batch(local);
            for (int at = offset; at < offset + batchBytes; at += size) {
              batch.add(at, read ? far.readable : far.writable, at, size);
            }
            Deadline deadline = Deadline.afterMs(DEADLINE_MS);
            inFlight.add(
                read ? connection.read(batch, deadline) : connection.write(batch, deadline));
          }

          @Override
          public void finish() {
            inFlight.forEach(CompletableFuture::join);
          }
        });
  }

  private Rate copy(ByteBuffer source, int size) throws IOException {
    ByteBuffer target = local.memory();
    return time(
        "memory copy",
        size,
        (offset, batchBytes) -> {
          for (int at = offset; at < offset + batchBytes; at += size) {
            target.put(at, source, at, size);
          }
        });
  }

  private Rate tcp(int size) throws IOException {
    ByteBuffer target = local.memory().duplicate();
    try (SocketChannel channel = SocketChannel.open(far.tcp)) {
      channel.write(ByteBuffer.allocate(4).putInt(0, size));
      return time(
          far.host.isThisHost() ? "loopback TCP" : "TCP",
          size,
          (offset, batchBytes) -> {
            for (target.limit(offset + batchBytes).position(offset); target.hasRemaining(); ) {
              if (channel.read(target) < 0) {
                throw new EOFException("The other process has ended");
              }
            }
          });
    }
  }

  private Rate time(String way, int size, Step step) throws IOException {
    int batchBytes = Math.max(size, BATCH_BYTES);
    Duration cpuBefore = cpuTime();
    long startNanos = System.nanoTime();
    long bytes = 0;
    for (Deadline end = Deadline.afterMs(turnMs); !end.hasPassed(); bytes += batchBytes) {
      step.move((int) (bytes % local.memory().capacity()), batchBytes);
    }
    step.finish();
    double seconds = (System.nanoTime() - startNanos) / 1e9;
    return new Rate(
        way, size, bytes / seconds, (double) cpuTime().minus(cpuBefore).toNanos() / bytes);
  }

  private Duration cpuTime() throws IOException {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().plus(far.cpuTime());
  }
}
