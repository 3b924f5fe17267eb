package io.faro.moe.exchange.collective;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Transport;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Numbered notes between this rank and one peer, by one-sided WRITE and polling, so that no
 * sleeping thread has to wake. A rank is never more than one collective ahead, so two places take
 * turns.
 *
 * <p>A place holds the note's number and then its text. The number is written last.
 */
public final class Mailbox implements AutoCloseable {
  private static final int NUMBER_BYTES = 8;
  private static final int ALIGNMENT = 64;
  private static final long LONGEST_NAP_NANOS = 1_000_000;
  private static final VarHandle NUMBERS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private final RankConnections connections;
  private final WaitPolicy waitPolicy;
  private final int peer;
  private final int placeBytes;
  private final Region out;
  private final Region in;
  private @Nullable RemoteRegion peersIn;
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
    placeBytes = (NUMBER_BYTES + noteBytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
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
  }

  public void post(long number, byte[] note) {
    flush();
    out.memory().putLong(0, number).put(NUMBER_BYTES, note);
    int place = (int) (number % 2) * placeBytes;
    Batch batch = new Batch(out);
    batch.add(NUMBER_BYTES, requireNonNull(peersIn), place + (long) NUMBER_BYTES, note.length);
    batch.add(0, peersIn, place, NUMBER_BYTES);
    lastWrite = connections.connection(peer).write(batch, waitPolicy.deadline());
  }

  /**
   * Waits until the last note has left. A failure has closed the connection, and shows in the next
   * wait.
   */
  public void flush() {
    lastWrite.exceptionally(ignored -> null).join();
  }

  /** The note, and whatever follows it in its place. */
  public byte[] take(long number, String phase, Deadline deadline) throws IOException {
    int place = (int) (number % 2) * placeBytes;
    for (long startNanos = System.nanoTime(); ; ) {
      boolean gone = !connections.connection(peer).isOpen();
      if ((long) NUMBERS.getAcquire(in.memory(), place) == number) {
        break;
      }
      long waitedNanos = System.nanoTime() - startNanos;
      if (waitedNanos < WaitPolicy.SPIN_NANOS) {
        Thread.onSpinWait();
      } else {
        connections.checkWait(peer, gone, phase, deadline);
        LockSupport.parkNanos(Math.min(LONGEST_NAP_NANOS, waitedNanos / 16));
      }
    }
    byte[] note = new byte[placeBytes - NUMBER_BYTES];
    in.memory().get(place + NUMBER_BYTES, note);
    return note;
  }

  @Override
  public void close() {
    flush();
    in.close();
    out.close();
  }
}
