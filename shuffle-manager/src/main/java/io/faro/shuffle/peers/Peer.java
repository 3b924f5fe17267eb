package io.faro.shuffle.peers;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.driver.PeerInfo;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.Hosts;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Another executor, as this one reads from it. Thread-safe. */
public final class Peer {
  private static final Logger LOG = LoggerFactory.getLogger(Peer.class);

  private final PeerInfo info;
  private final Peers peers;
  private final List<Transport> transports;
  private final boolean mappable;
  private @Nullable CompletableFuture<PeerConnection> connection;
  private Deadline coolUntil = Deadline.afterMs(0);
  private int users;
  private long lastUsedNanos = System.nanoTime();

  Peer(PeerInfo info, Peers peers, List<Transport> own, boolean mayMap) {
    this.info = info;
    this.peers = peers;
    mappable =
        mayMap
            && Hosts.isThisHost(info.address().host())
            && info.localDirs().stream().allMatch(dir -> Files.isReadable(Path.of(dir)));
    transports = info.address().reachableBy(own);
  }

  public List<String> localDirs() {
    return info.localDirs();
  }

  public int bufferBytes() {
    return info.bufferBytes();
  }

  /** Whether this process may map the peer's files. */
  public boolean isMappable() {
    return mappable;
  }

  /** Why READ and WRITE are not to be tried now, or null if they are. */
  public synchronized @Nullable Counter obstacle() {
    return transports.isEmpty()
        ? Counter.NO_TRANSPORT
        : coolUntil.hasPassed() ? null : Counter.COOLING_OFF;
  }

  /** Spares other tasks the time-outs that one has just paid. */
  public synchronized void coolOff(IOException cause) {
    if (coolUntil.hasPassed()) {
      LOG.warn("Faro cannot fetch from executor {}: {}", info.executorId(), cause.toString());
    }
    coolUntil = Deadline.afterMs(peers.coolOffMs());
  }

  /** Keeps the connection from being closed as idle, until {@link #release}. */
  public synchronized void retain() {
    users++;
  }

  public synchronized void release() {
    users--;
    touch();
  }

  synchronized void touch() {
    lastUsedNanos = System.nanoTime();
  }

  /** Connects if need be, and gets descriptors under a lease. Call between retain and release. */
  public CompletableFuture<Lease.View> open(
      int shuffleId, long[] mapIds, int count, Counters counters) {
    return connection()
        .thenCompose(connected -> connected.lease(shuffleId).view(mapIds, count, counters));
  }

  private CompletableFuture<PeerConnection> connection() {
    CompletableFuture<PeerConnection> fresh = new CompletableFuture<>();
    PeerConnection replaced;
    synchronized (this) {
      if (connection != null && (!connection.isDone() || openConnection() != null)) {
        return connection;
      }
      replaced = connectedConnection();
      connection = fresh;
    }
    if (replaced != null) {
      replaced.giveWay();
    }
    peers.makeRoomForConnection();
    connect(0, fresh);
    return fresh;
  }

  private void connect(int choice, CompletableFuture<PeerConnection> result) {
    Transport transport = transports.get(choice);
    var unused =
        transport
            .connect(info.address().on(transport), Deadline.afterMs(peers.timeoutMs()))
            .whenComplete(
                (opened, failure) -> {
                  if (failure == null) {
                    result.complete(peers.newConnection(transport, opened));
                  } else if (choice + 1 < transports.size()
                      && !(failure instanceof ConnectionLimitException)) {
                    connect(choice + 1, result);
                  } else {
                    result.completeExceptionally(failure);
                  }
                });
  }

  private synchronized @Nullable PeerConnection connectedConnection() {
    return connection == null || !connection.isDone() || connection.isCompletedExceptionally()
        ? null
        : connection.join();
  }

  synchronized @Nullable PeerConnection openConnection() {
    PeerConnection connected = connectedConnection();
    return connected != null && connected.isUsable() ? connected : null;
  }

  synchronized boolean hasConnection() {
    return connection != null && (!connection.isDone() || openConnection() != null);
  }

  /** How long no task has used this peer, or -1 while one does. */
  synchronized long idleNanos() {
    return users > 0 ? -1 : System.nanoTime() - lastUsedNanos;
  }

  /** Returns false, and does nothing, if a task uses the connection or it is still being made. */
  boolean disconnectIfUnused() {
    PeerConnection connected;
    synchronized (this) {
      if (users > 0 || (connection != null && !connection.isDone())) {
        return false;
      }
      connected = connectedConnection();
      connection = null;
    }
    if (connected != null) {
      connected.connection().close();
    }
    return true;
  }
}
