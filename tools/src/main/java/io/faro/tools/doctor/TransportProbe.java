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
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One end of a test of the one-sided paths. As an owner does in a shuffle, it lets peers READ its
 * bytes, and WRITEs them where a peer asks. The bytes are random, and follow from a seed on its
 * offer. It measures one peer at a time.
 */
public final class TransportProbe implements Receiver, AutoCloseable {
  /** Three regions of this size fit under the least memlock limit that Faro works with. */
  private static final int BYTES = 128 << 10;

  /**
   * Under load, all READs from a peer land in one small region, so that many peers fit under a
   * memlock limit.
   */
  private static final int LOAD_BYTES = 32 << 10;

  private static final int LOAD_READS = 32;
  private static final int SMALL_BYTES = 64;
  private static final int SMALL_READS = 101;
  private static final int MAX_TURNS = 2000;
  private static final long MEASURING_MS = 300;
  private static final long TIMEOUT_MS = 20_000;
  private static final byte[] WRITTEN = {1};
  private static final byte[] ZEROS = new byte[BYTES];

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

  Transport transport() {
    return transport;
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

  private static ByteBuffer fieldsOn(String offer) {
    return ByteBuffer.wrap(HexFormat.of().parseHex(offer, 0, offer.indexOf(' ')));
  }

  /**
   * Keeps READs in flight from a peer, at least once, and reports the bytes of each that was right.
   * Many threads may call it at once.
   */
  public void readUntil(String offer, Deadline end, LongConsumer onBytes) throws IOException {
    ByteBuffer fields = fieldsOn(offer);
    byte[] expected = Arrays.copyOf(contentOf(fields.getLong()), LOAD_BYTES);
    RemoteRegion theirs = RemoteRegion.readFrom(fields);
    try (Region local = transport.allocate(LOAD_BYTES, Access.LOCAL);
        Connection connection = await(transport.connect(addressOn(offer), deadline()))) {
      Batch batch = new Batch(local);
      for (int i = 0; i < LOAD_READS; i++) {
        batch.add(0, theirs, 0, LOAD_BYTES);
      }
      do {
        var unused =
            verifiedNanos(local, expected, () -> await(connection.read(batch, deadline())));
        onBytes.accept((long) LOAD_READS * LOAD_BYTES);
      } while (!end.hasPassed());
    }
  }

  public Measurement measure(String offer) throws IOException {
    ByteBuffer fields = fieldsOn(offer);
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
    int turns = 0;
    for (Deadline end = Deadline.afterMs(MEASURING_MS);
        turns < 3 || (turns < mostTurns && !end.hasPassed()); ) {
      nanos[turns++] = verifiedNanos(target, expected, turn);
    }
    Arrays.sort(nanos, 0, turns);
    return (double) nanos[turns / 2];
  }

  private static long verifiedNanos(Region target, byte[] expected, Turn turn) throws IOException {
    target.memory().put(0, ZEROS, 0, expected.length);
    long startNanos = System.nanoTime();
    turn.run();
    long nanos = System.nanoTime() - startNanos;
    if (!target.memory().slice(0, expected.length).equals(ByteBuffer.wrap(expected))) {
      throw new IOException("A transfer has completed with wrong bytes");
    }
    return nanos;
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
