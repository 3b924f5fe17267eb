package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.verbs.ProtectionDomain.VerbsRegion;
import io.faro.transport.verbs.SendQueue.Operation;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One reliable queue pair. On any failure the queue pair is destroyed first and pending futures
 * fail after that, so the device never touches memory that a caller has got back.
 */
final class VerbsConnection implements Connection {
  private static final int SLOTS = DeviceLimits.MESSAGE_SLOTS;

  /** The lower half of a work request id: a receive slot, or this for the send queue. */
  private static final int SEND_QUEUE = SLOTS;

  private final Device device;
  private final Consumer<IOException> destroyQueuePair;
  private final CompletionLoop loop;
  private final int number;
  private final VerbsRegion slots;
  private final WorkChains chains;
  private final SendQueue sends;
  private volatile @Nullable IOException failure;
  private volatile boolean established;

  /** Creates the queue pair on {@code id}. If this throws, the caller still destroys the id. */
  VerbsConnection(Device device, RdmaCmId id, Consumer<IOException> destroyQueuePair)
      throws IOException {
    this.device = device;
    this.destroyQueuePair = destroyQueuePair;
    loop = device.leastBusyLoop();
    device.budget().reserveConnection();
    int admitted = 0;
    VerbsRegion allocated = null;
    try {
      admitted = loop.admit(this);
      allocated = device.domain().allocate(2 * SLOTS * MAX_MESSAGE_BYTES, Access.LOCAL);
      chains = new WorkChains(id.createQP(device.domain().pd(), attributes()));
    } catch (IOException e) {
      loop.forget(admitted);
      if (allocated != null) {
        allocated.close();
      }
      device.budget().releaseConnection();
      throw e;
    }
    number = admitted;
    slots = allocated;
    sends = new SendQueue(chains, slots, requestId(SEND_QUEUE), device.limits());
  }

  private IbvQPInitAttr attributes() {
    IbvQPInitAttr attributes = new IbvQPInitAttr();
    attributes.setQp_type(IbvQP.IBV_QPT_RC);
    attributes.setSend_cq(loop.cq());
    attributes.setRecv_cq(loop.cq());
    attributes.cap().setMax_send_wr(device.limits().sendDepth());
    attributes.cap().setMax_recv_wr(SLOTS);
    return attributes;
  }

  private long requestId(int lowerHalf) {
    return ((long) number << 32) | lowerHalf;
  }

  private static int receiveOffset(int slot) {
    return (SLOTS + slot) * MAX_MESSAGE_BYTES;
  }

  synchronized void postReceives() throws IOException {
    for (int slot = 0; slot < SLOTS; slot++) {
      chains.addReceive(
          requestId(slot),
          slots.address() + receiveOffset(slot),
          MAX_MESSAGE_BYTES,
          slots.localKey());
      chains.postReceive(slot);
    }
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
    Connection.checkMessage(message);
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
        throw new IOException("RDMA completion failed: " + Native.statusName(status));
      } else if (lowerHalf == SEND_QUEUE) {
        onSent();
      } else {
        established = true; // A message can overtake the connection manager's event.
        byte[] message = takeMessage(lowerHalf, length);
        if (message != null) {
          device.receiver().onMessage(this, message);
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

  private synchronized byte @Nullable [] takeMessage(int slot, int length) throws IOException {
    if (failure != null) {
      return null;
    }
    byte[] message = new byte[length];
    slots.memory().get(receiveOffset(slot), message);
    chains.postReceive(slot);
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
    slots.close();
    device.budget().releaseConnection();
    unfinished.forEach(operation -> operation.done.completeExceptionally(cause));
    if (established) {
      device.receiver().onClosed(this, cause);
    }
  }
}
