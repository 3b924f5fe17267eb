package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Batch;
import io.faro.transport.Budget;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Receiver;
import io.faro.transport.verbs.SendQueue.Operation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One reliable queue pair. On any failure the queue pair is destroyed first and pending futures
 * fail after that, so the device never touches memory that a caller has got back.
 */
final class VerbsConnection implements Connection {
  /** The lower half of a work request id: a receive slot, or this for the send queue. */
  private static final int SEND_QUEUE = MessageCredits.RECEIVES;

  /** The status of a request that the peer's card never acknowledged. */
  private static final int RETRIES_EXCEEDED = 12;

  /** What all of a transport's connections share. */
  record Shared(Regions regions, Budget budget, Receiver receiver) {}

  /** A connection's place in the budget, and its {@link ConnectionBuffer}. */
  static final class Reservation {
    private final Shared shared;
    private final VerbsDevice device;
    private final VerbsRegion buffer;

    Reservation(Shared shared, VerbsDevice device) throws IOException {
      this.shared = shared;
      this.device = device;
      shared.budget().reserveConnection();
      try {
        buffer = shared.regions().allocateOn(device.domain(), ConnectionBuffer.BYTES);
      } catch (IOException e) {
        shared.budget().releaseConnection();
        throw e;
      }
    }

    void release() {
      buffer.close();
      shared.budget().releaseConnection();
    }
  }

  private final Reservation reservation;
  private final Receiver receiver;
  private final Consumer<IOException> destroyQueuePair;
  private final CompletionLoop loop;
  private final int number;
  private final WorkChains chains;
  private final SendQueue sends;
  private volatile @Nullable IOException failure;
  private volatile boolean established;

  /**
   * Creates the queue pair on {@code id}. If this throws, the caller still destroys the id and
   * releases the reservation.
   */
  VerbsConnection(Reservation reservation, RdmaCmId id, Consumer<IOException> destroyQueuePair)
      throws IOException {
    this.reservation = reservation;
    this.destroyQueuePair = destroyQueuePair;
    receiver = reservation.shared.receiver();
    VerbsDevice device = reservation.device;
    loop = device.leastBusyLoop();
    number = loop.admit(this);
    try {
      chains =
          new WorkChains(
              id.createQP(
                  device.domain().pd(),
                  loop.queuePairAttributes(device.limits().sendDepth(), MessageCredits.RECEIVES)));
      sends = new SendQueue(chains, device, reservation.buffer, requestId(SEND_QUEUE));
    } catch (IOException e) {
      loop.forget(number);
      throw e;
    }
  }

  private long requestId(int lowerHalf) {
    return ((long) number << 32) | lowerHalf;
  }

  synchronized void postReceives() throws IOException {
    VerbsRegion buffer = reservation.buffer;
    for (int slot = 0; slot < MessageCredits.RECEIVES; slot++) {
      chains.addReceive(
          requestId(slot),
          buffer.address() + ConnectionBuffer.receiveSlot(slot),
          ConnectionBuffer.SLOT_BYTES,
          buffer.localKey(reservation.device.domain()));
      chains.postReceive(slot);
    }
  }

  synchronized void findKeysAt(DeviceKeys.Location peersTable) {
    sends.findKeysAt(peersTable);
  }

  void onEstablished() {
    established = true;
  }

  @Override
  public CompletableFuture<Void> read(Batch batch, Deadline deadline) {
    return transfer(IbvSendWR.IBV_WR_RDMA_READ, batch, deadline);
  }

  @Override
  public CompletableFuture<Void> write(Batch batch, Deadline deadline) {
    return transfer(IbvSendWR.IBV_WR_RDMA_WRITE, batch, deadline);
  }

  private CompletableFuture<Void> transfer(int opcode, Batch batch, Deadline deadline) {
    if (!(batch.local() instanceof VerbsRegion)) {
      throw new IllegalArgumentException("The local region belongs to another transport");
    } else if (deadline.hasPassed()) {
      fail(new DeadlineException("A transfer"));
    } else if (batch.size() == 0 && isOpen()) {
      return CompletableFuture.completedFuture(null);
    }
    return submit(new Operation(opcode, batch, null, deadline));
  }

  @Override
  public CompletableFuture<Void> send(byte[] message, Deadline deadline) {
    Connection.checkMessage(message, MAX_FRAME_BYTES);
    return submit(new Operation(IbvSendWR.IBV_WR_SEND, null, message, deadline));
  }

  private CompletableFuture<Void> submit(Operation operation) {
    try {
      synchronized (this) {
        IOException cause = failure;
        if (cause != null) {
          return CompletableFuture.failedFuture(cause);
        }
        sends.add(operation);
      }
    } catch (IOException e) {
      fail(e);
    }
    return operation.done;
  }

  /** Completion thread. */
  void onCompletion(int lowerHalf, int status, int length) {
    try {
      if (status != 0) {
        String cause = "RDMA completion failed: " + Native.statusName(status);
        throw status == RETRIES_EXCEEDED ? new RouteException(cause) : new IOException(cause);
      } else if (lowerHalf == SEND_QUEUE) {
        onSent();
      } else {
        established = true; // A message can overtake the connection manager's event.
        byte[] message = takeMessage(lowerHalf, length);
        if (message.length > 0) {
          receiver.onMessage(this, message);
        }
      }
    } catch (IOException e) {
      fail(e);
    } catch (RuntimeException e) {
      fail(new IOException("Cannot handle a completion", e));
    }
  }

  private void onSent() throws IOException {
    Operation finished = null;
    try {
      synchronized (this) {
        if (failure == null) {
          finished = sends.onCompletion();
          sends.post();
        }
      }
    } finally {
      if (finished != null) {
        finished.done.complete(null);
      }
    }
  }

  /** Empty if it only returns credits. */
  private synchronized byte[] takeMessage(int slot, int length) throws IOException {
    if (failure != null) {
      return new byte[0];
    }
    ByteBuffer memory = reservation.buffer.memory();
    int at = ConnectionBuffer.receiveSlot(slot);
    int returnedCredits = memory.getInt(at);
    byte[] message = new byte[length - ConnectionBuffer.HEADER_BYTES];
    memory.get(at + ConnectionBuffer.HEADER_BYTES, message);
    chains.postReceive(slot);
    sends.onMessage(returnedCredits);
    return message;
  }

  synchronized boolean isOverdue() {
    return sends.isOverdue();
  }

  @Override
  public boolean isOpen() {
    return failure == null;
  }

  @Override
  public void close() {
    fail(new IOException("The connection was closed"));
  }

  /** Any thread, holding no lock. */
  void fail(IOException cause) {
    List<Operation> unfinished;
    synchronized (this) {
      if (failure != null) {
        return;
      }
      failure = cause;
      unfinished = sends.unfinished().toList();
    }
    destroyQueuePair.accept(cause);
    loop.forget(number);
    chains.free();
    reservation.release();
    unfinished.forEach(operation -> operation.done.completeExceptionally(cause));
    if (established) {
      receiver.onClosed(this, cause);
    }
  }
}
