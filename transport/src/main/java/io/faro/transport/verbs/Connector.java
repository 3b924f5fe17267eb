package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaConnParam;
import io.faro.transport.Connection;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Secret;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens and accepts connections over rdma_cm, and watches their deadlines, on one thread. Its lock
 * guards every id. Futures complete and connections fail outside that lock.
 */
final class Connector implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Connector.class);
  private static final int TICK_MS = 100;
  private static final long ACCEPT_MS = 60_000;

  /** The most that the wire allows. For "receiver not ready", 7 means no limit. */
  private static final byte RETRIES = 7;

  // The values of enum rdma_cm_event_type.
  private static final int ADDRESS_RESOLVED = 0;
  private static final int ROUTE_RESOLVED = 2;
  private static final int CONNECT_REQUEST = 4;
  private static final int REJECTED = 8;
  private static final int ESTABLISHED = 9;

  /** One connection from its first request on. {@code target} is null on the accepting side. */
  private static final class PendingConnection {
    final @Nullable InetSocketAddress target;
    final Deadline openBy;
    final CompletableFuture<Connection> opened = new CompletableFuture<>();
    final byte[] nonce = Secret.nonce();
    byte @Nullable [] answer;
    @Nullable VerbsConnection connection;

    PendingConnection(@Nullable InetSocketAddress target, Deadline openBy) {
      this.target = target;
      this.openBy = openBy;
    }
  }

  private final EventChannel channel;
  private final Listener listener;
  private final Device device;
  private final Handshake handshake;
  private final Map<RdmaCmId, PendingConnection> pendingById = new HashMap<>();
  private final ByteBuffer privateData = ByteBuffer.allocateDirect(Handshake.LONGEST_BYTES);
  private final Thread thread = new Thread(this::run, "faro-verbs-connections");
  private volatile boolean closed;

  Connector(EventChannel channel, Listener listener, Device device, Secret secret) {
    this.channel = channel;
    this.listener = listener;
    this.device = device;
    this.handshake =
        new Handshake(secret, new InetSocketAddress(listener.address(), listener.port()));
    thread.setDaemon(true);
    thread.start();
  }

  synchronized CompletableFuture<Connection> connect(InetSocketAddress target, Deadline deadline)
      throws IOException {
    if (closed) {
      throw new IOException("The verbs transport is closed");
    }
    PendingConnection pending = new PendingConnection(target, deadline);
    dial(pending);
    return pending.opened;
  }

  private void dial(PendingConnection pending) throws IOException {
    RdmaCmId id = channel.bind(listener.address(), 0);
    try {
      id.resolveAddr(null, pending.target, timeoutMs(pending));
    } catch (IOException e) {
      channel.destroy(id);
      throw e;
    }
    pendingById.put(id, pending);
  }

  private static int timeoutMs(PendingConnection pending) {
    return (int) Math.max(1, Math.min(pending.openBy.remainingMs(), 30_000));
  }

  private void run() {
    List<Runnable> outsideLock = new ArrayList<>();
    Deadline tick = Deadline.afterMs(TICK_MS);
    while (!closed) {
      try {
        if (channel.await(TICK_MS)) {
          takeEvent(outsideLock);
        }
        if (tick.hasPassed()) {
          tick = Deadline.afterMs(TICK_MS);
          checkDeadlines(outsideLock);
        }
        outsideLock.forEach(Runnable::run);
      } catch (IOException | RuntimeException e) {
        LOG.warn("Cannot handle an RDMA connection event", e);
      }
      outsideLock.clear();
    }
  }

  private synchronized void takeEvent(List<Runnable> outsideLock) throws IOException {
    RdmaCmEvent event = channel.poll();
    if (event == null) {
      return;
    }
    RdmaCmId id = event.getConnIdPriv();
    if (event.getEvent() == CONNECT_REQUEST) {
      byte[] rejection = handshake.screen(Native.lastEventData());
      if (rejection != null) {
        Native.reject(Native.handle(id), rejection);
        channel.destroy(id);
        return;
      }
      pendingById.put(id, new PendingConnection(null, Deadline.afterMs(ACCEPT_MS)));
    }
    PendingConnection pending = pendingById.get(id);
    if (pending != null) {
      try {
        advance(id, pending, event.getEvent(), outsideLock);
      } catch (IOException e) {
        outsideLock.add(abandon(id, pending, e));
      }
    }
  }

  private void advance(
      RdmaCmId id, PendingConnection pending, int event, List<Runnable> outsideLock)
      throws IOException {
    if (event == ADDRESS_RESOLVED) {
      id.resolveRoute(timeoutMs(pending));
    } else if (event == ROUTE_RESOLVED) {
      if (pending.answer != null) {
        createQueuePair(id, pending);
      }
      // The first request has no queue pair, so whoever answers it can reach nothing.
      id.connect(
          parameters(pending.answer == null ? Handshake.hello(pending.nonce) : pending.answer));
    } else if (event == REJECTED && pending.target != null && pending.answer == null) {
      pending.answer = handshake.answer(pending.target, pending.nonce, Native.lastEventData());
      destroy(id);
      dial(pending);
    } else if (event == REJECTED && Handshake.isNoRoom(Native.lastEventData())) {
      throw ConnectionLimitException.ofPeer();
    } else if (event == CONNECT_REQUEST) {
      try {
        createQueuePair(id, pending);
      } catch (ConnectionLimitException e) {
        Native.reject(Native.handle(id), Handshake.noRoom());
        throw e;
      }
      id.accept(parameters(new byte[0]));
      Native.shortenRetryPause(Native.handle(id));
    } else if (event == ESTABLISHED && pending.connection != null) {
      VerbsConnection connection = pending.connection;
      Native.shortenRetryPause(Native.handle(id));
      connection.onEstablished();
      outsideLock.add(
          () -> {
            if (!pending.opened.complete(connection)) {
              connection.close();
            }
          });
    } else {
      throw new IOException(Native.eventName(event) + ", status " + Native.lastEventStatus());
    }
  }

  private void createQueuePair(RdmaCmId id, PendingConnection pending) throws IOException {
    pending.connection =
        new VerbsConnection(
            device,
            id,
            cause -> {
              destroy(id);
              pending.opened.completeExceptionally(cause);
            });
    pending.connection.postReceives();
  }

  private RdmaConnParam parameters(byte[] data) throws IOException {
    RdmaConnParam parameters = new RdmaConnParam();
    parameters.setRetry_count(RETRIES);
    parameters.setRnr_retry_count(RETRIES);
    privateData.put(0, data);
    parameters.setPrivate_data(Native.addressOf(privateData));
    parameters.setPrivate_data_len((byte) data.length);
    return parameters;
  }

  private synchronized void checkDeadlines(List<Runnable> outsideLock) {
    for (Map.Entry<RdmaCmId, PendingConnection> entry : Map.copyOf(pendingById).entrySet()) {
      PendingConnection pending = entry.getValue();
      if (!pending.opened.isDone() && pending.openBy.hasPassed()) {
        outsideLock.add(abandon(entry.getKey(), pending, new DeadlineException("Connecting")));
      } else if (pending.connection != null && pending.connection.isOverdue()) {
        outsideLock.add(
            abandon(entry.getKey(), pending, new DeadlineException("An RDMA operation")));
      }
    }
  }

  /** Ends a connection. The caller runs the result once it has let go of the lock. */
  private Runnable abandon(RdmaCmId id, PendingConnection pending, IOException cause) {
    VerbsConnection connection = pending.connection;
    if (connection != null) {
      return () -> connection.fail(cause);
    }
    destroy(id);
    return () -> pending.opened.completeExceptionally(cause);
  }

  private synchronized void destroy(RdmaCmId id) {
    pendingById.remove(id);
    channel.destroy(id);
  }

  /** Closes every connection, the listener and the channel. */
  @Override
  public void close() {
    closed = true;
    try {
      thread.join(10_000);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    List<Runnable> outsideLock = new ArrayList<>();
    synchronized (this) {
      IOException cause = new IOException("The verbs transport was closed");
      Map.copyOf(pendingById)
          .forEach((id, pending) -> outsideLock.add(abandon(id, pending, cause)));
    }
    outsideLock.forEach(Runnable::run);
    synchronized (this) {
      channel.destroy(listener.id());
      if (pendingById.isEmpty() && !thread.isAlive()) {
        channel.close();
      }
    }
  }
}
