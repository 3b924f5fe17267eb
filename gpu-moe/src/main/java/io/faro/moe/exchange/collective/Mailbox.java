package io.faro.moe.exchange.collective;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.ConnectionKeys;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Sealer;
import io.faro.transport.Transport;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Numbered notes between this rank and one peer, by one-sided WRITE and polling, so that no
 * sleeping thread has to wake. A rank is never more than one collective ahead, so two places take
 * turns.
 *
 * <p>A place holds a checksum, the note's length, its number and its text. A card may land those
 * bytes in any order, so a note has arrived only once its checksum is right.
 */
public final class Mailbox implements AutoCloseable {
  private static final int LENGTH_AT = 4;
  private static final int NUMBER_AT = 8;
  private static final int HEADER_BYTES = 16;
  private static final int ALIGNMENT = 64;
  private static final long LONGEST_NAP_NANOS = 1_000_000;
  private static final VarHandle NUMBERS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private static final String STREAM = "notes";

  private final RankConnections connections;
  private final WaitPolicy waitPolicy;
  private final int peer;
  private final int placeBytes;
  private final Region out;
  private final Region in;
  private @Nullable RemoteRegion peersIn;
  private Optional<ConnectionKeys> keys = Optional.empty();
  private CompletableFuture<Void> lastWrite = CompletableFuture.completedFuture(null);

  public Mailbox(
      RankConnections connections,
      WaitPolicy waitPolicy,
      Transport transport,
      int peer,
      int noteBytes)
      throws IOException {
    this.connections = connections;
    this.waitPolicy = waitPolicy;
    this.peer = peer;
    placeBytes =
        (HEADER_BYTES + Sealer.sealedBytes(noteBytes + 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    in = transport.allocate(2 * placeBytes, Access.REMOTE_WRITE);
    try {
      out = transport.allocate(placeBytes, Access.LOCAL);
    } catch (IOException e) {
      in.close();
      throw e;
    }
  }

  public void offer() {
    connections.offer(peer, in.remote());
  }

  public void accept() throws IOException {
    peersIn = connections.accept(peer);
    keys = connections.connection(peer).keys();
  }

  public void post(long number, byte[] text) throws IOException {
    flush();
    // An empty text would have no seal.
    byte[] note =
        keys.isEmpty()
            ? text
            : keys.get().sending(STREAM).seal(Arrays.copyOf(text, text.length + 1));
    ByteBuffer bytes = out.memory().slice(0, HEADER_BYTES + note.length);
    bytes
        .putInt(LENGTH_AT, note.length)
        .putLong(NUMBER_AT, number)
        .put(HEADER_BYTES, note)
        .putInt(0, checksumOf(bytes));
    Batch batch = new Batch(out);
    batch.add(0, requireNonNull(peersIn), placeOf(number), bytes.capacity());
    lastWrite = connections.connection(peer).write(batch, waitPolicy.deadline());
  }

  /**
   * Waits until the last note has left. A failure has closed the connection, and shows in the next
   * wait.
   */
  public void flush() {
    lastWrite.exceptionally(ignored -> null).join();
  }

  public byte[] take(long number, String phase, Deadline deadline) throws IOException {
    for (long startNanos = System.nanoTime(); ; ) {
      boolean gone = connections.isGone(peer);
      byte[] note = noteIfWhole(number);
      if (note != null && keys.isPresent()) {
        byte[] text = keys.get().receiving(STREAM).openNext(note);
        return Arrays.copyOf(text, text.length - 1);
      } else if (note != null) {
        return note;
      }
      long waitedNanos = System.nanoTime() - startNanos;
      if (waitedNanos < WaitPolicy.SPIN_NANOS) {
        Thread.onSpinWait();
      } else {
        connections.checkWait(peer, gone, phase, deadline);
        LockSupport.parkNanos(Math.min(LONGEST_NAP_NANOS, waitedNanos / 16));
      }
    }
  }

  private byte @Nullable [] noteIfWhole(long number) {
    int place = placeOf(number);
    if ((long) NUMBERS.getAcquire(in.memory(), place + NUMBER_AT) != number) {
      return null;
    }
    int length = in.memory().getInt(place + LENGTH_AT);
    if (length < 0 || length > placeBytes - HEADER_BYTES) {
      return null;
    }
    // The place may still be changing, so what is checked and used is a copy.
    byte[] copy = new byte[HEADER_BYTES + length];
    in.memory().get(place, copy);
    ByteBuffer fields = ByteBuffer.wrap(copy);
    return fields.getInt(0) == checksumOf(fields)
        ? Arrays.copyOfRange(copy, HEADER_BYTES, copy.length)
        : null;
  }

  private int placeOf(long number) {
    return (int) (number % 2) * placeBytes;
  }

  private static int checksumOf(ByteBuffer place) {
    CRC32C sum = new CRC32C();
    sum.update(place.slice(LENGTH_AT, place.capacity() - LENGTH_AT));
    return (int) sum.getValue();
  }

  @Override
  public void close() {
    flush();
    in.close();
    out.close();
  }
}
