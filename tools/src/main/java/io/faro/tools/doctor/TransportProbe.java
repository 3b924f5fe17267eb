package io.faro.tools.doctor;

import static java.util.Objects.requireNonNull;

import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One end of a test of the one-sided paths. As an owner does in a shuffle, it lets peers READ its
 * bytes, and WRITEs them where a peer asks. The bytes are random, and follow from a seed on its
 * offer. It measures one peer at a time.
 */
public final class TransportProbe implements Receiver, AutoCloseable {
  /** Three regions of this size fit under the least memlock limit that Faro works with. */
  private static final int BYTES = 128 << 10;

  private static final int SMALL_BYTES = 64;
  private static final int SMALL_READS = 101;
  private static final int MAX_TURNS = 2000;
  private static final long MEASURING_MS = 300;
  private static final long TIMEOUT_MS = 20_000;
  private static final byte[] WRITTEN = {1};

  private interface Turn {
    void run() throws IOException;
  }

  private final long seed = new SecureRandom().nextLong();
  private final Transport transport;
  private volatile @Nullable Region own;
  private volatile CompletableFuture<Void> written = new CompletableFuture<>();

  public TransportProbe(Transport.Opener opener) throws IOException {
    transport = opener.open(this);
    try {
      Region region = transport.allocate(BYTES, Access.REMOTE_READ);
      region.memory().put(0, contentOf(seed));
      own = region;
    } catch (IOException e) {
      transport.close();
      throw e;
    }
  }

  private static byte[] contentOf(long seed) {
    byte[] bytes = new byte[BYTES];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  /** What a peer passes to {@link #measure}. */
  public String offer() {
    ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES + RemoteRegion.WIRE_BYTES).putLong(seed);
    requireNonNull(own).remote().writeTo(bytes);
    return HexFormat.of().formatHex(bytes.array()) + " " + transport.address();
  }

  public boolean reaches(String host, String offer) {
    return transport.reaches(host, addressOn(offer));
  }

  private static String addressOn(String offer) {
    return offer.substring(offer.indexOf(' ') + 1);
  }

  public Measurement measure(String offer) throws IOException {
    ByteBuffer fields = ByteBuffer.wrap(HexFormat.of().parseHex(offer, 0, offer.indexOf(' ')));
    byte[] expected = contentOf(fields.getLong());
    RemoteRegion theirs = RemoteRegion.readFrom(fields);
    try (Region local = transport.allocate(BYTES, Access.LOCAL);
        Region slab = transport.allocate(BYTES, Access.REMOTE_WRITE);
        Connection connection = await(transport.connect(addressOn(offer), deadline()))) {
      Batch whole = batch(local, theirs, BYTES);
      Batch small = batch(local, theirs, SMALL_BYTES);
      double read =
          medianNanos(local, expected, MAX_TURNS, () -> await(connection.read(whole, deadline())));
      double write = medianNanos(slab, expected, MAX_TURNS, () -> askForWrite(connection, slab));
      double latency =
          medianNanos(
              local,
              Arrays.copyOf(expected, SMALL_BYTES),
              SMALL_READS,
              () -> await(connection.read(small, deadline())));
      return new Measurement(1e9 * BYTES / read, 1e9 * BYTES / write, latency / 1e3);
    }
  }

  private static Batch batch(Region local, RemoteRegion remote, int bytes) {
    Batch batch = new Batch(local);
    batch.add(0, remote, 0, bytes);
    return batch;
  }

  private static double medianNanos(Region target, byte[] expected, int mostTurns, Turn turn)
      throws IOException {
    long[] nanos = new long[mostTurns];
    byte[] zeros = new byte[expected.length];
    int turns = 0;
    for (Deadline end = Deadline.afterMs(MEASURING_MS);
        turns < 3 || (turns < mostTurns && !end.hasPassed()); ) {
      target.memory().put(0, zeros);
      long startNanos = System.nanoTime();
      turn.run();
      nanos[turns++] = System.nanoTime() - startNanos;
      if (!target.memory().slice(0, expected.length).equals(ByteBuffer.wrap(expected))) {
        throw new IOException("A transfer has completed with wrong bytes");
      }
    }
    Arrays.sort(nanos, 0, turns);
    return (double) nanos[turns / 2];
  }

  private void askForWrite(Connection connection, Region slab) throws IOException {
    ByteBuffer request = ByteBuffer.allocate(RemoteRegion.WIRE_BYTES);
    slab.remote().writeTo(request);
    written = new CompletableFuture<>();
    await(connection.send(request.array(), deadline()));
    await(written.orTimeout(TIMEOUT_MS, TimeUnit.MILLISECONDS));
  }

  @Override
  public void onMessage(Connection connection, byte[] message) {
    Region source = own;
    RemoteRegion slab =
        message.length == RemoteRegion.WIRE_BYTES
            ? RemoteRegion.readFrom(ByteBuffer.wrap(message))
            : null;
    if (Arrays.equals(message, WRITTEN)) {
      written.complete(null);
    } else if (source == null || slab == null || slab.sizeBytes() < BYTES) {
      connection.close();
    } else {
      var unused =
          connection
              .write(batch(source, slab, BYTES), deadline())
              .thenCompose(done -> connection.send(WRITTEN.clone(), deadline()));
    }
  }

  private static Deadline deadline() {
    return Deadline.afterMs(TIMEOUT_MS);
  }

  private static <T> T await(CompletableFuture<T> future) throws IOException {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause
          ? cause
          : new IOException("The peer did not answer", e);
    }
  }

  @Override
  public void close() {
    transport.close();
  }
}
