package io.faro.shuffle.peers;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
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
  private @Nullable CompletableFuture<Link> link;
  private Deadline coolUntil = Deadline.afterMs(0);
  private int users;
  private long lastUsedNanos = System.nanoTime();

  Peer(PeerInfo info, Peers peers, List<Transport> own, boolean mayMap) {
    this.info = info;
    this.peers = peers;
    boolean sameHost = info.host().equals(PeerInfo.thisHost());
    mappable =
        mayMap
            && sameHost
            && info.localDirs().stream().allMatch(dir -> Files.isReadable(Path.of(dir)));
    transports =
        own.stream()
            .filter(
                transport -> {
                  String address = info.addresses().get(transport.name());
                  return address != null
                      && (!transport.name().equals(ShmTransport.NAME)
                          || (sameHost && ShmTransport.isVisible(address)));
                })
            .toList();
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
    return link()
        .thenCompose(connected -> connected.lease(shuffleId).view(mapIds, count, counters));
  }

  private CompletableFuture<Link> link() {
    CompletableFuture<Link> fresh = new CompletableFuture<>();
    Link replaced;
    synchronized (this) {
      if (link != null && (!link.isDone() || openLink() != null)) {
        return link;
      }
      replaced = connectedLink();
      link = fresh;
    }
    if (replaced != null) {
      replaced.giveWay();
    }
    peers.makeRoomForLink();
    connect(0, fresh);
    return fresh;
  }

  private void connect(int choice, CompletableFuture<Link> result) {
    Transport transport = transports.get(choice);
    var unused =
        transport
            .connect(
                requireNonNull(info.addresses().get(transport.name())),
                Deadline.afterMs(peers.timeoutMs()))
            .whenComplete(
                (connection, failure) -> {
                  if (failure == null) {
                    result.complete(peers.newLink(transport, connection));
                  } else if (choice + 1 < transports.size()
                      && !(failure instanceof ConnectionLimitException)) {
                    connect(choice + 1, result);
                  } else {
                    result.completeExceptionally(failure);
                  }
                });
  }

  private synchronized @Nullable Link connectedLink() {
    return link == null || !link.isDone() || link.isCompletedExceptionally() ? null : link.join();
  }

  synchronized @Nullable Link openLink() {
    Link connected = connectedLink();
    return connected != null && connected.isUsable() ? connected : null;
  }

  synchronized boolean hasLink() {
    return link != null && (!link.isDone() || openLink() != null);
  }

  /** How long no task has used this peer, or -1 while one does. */
  synchronized long idleNanos() {
    return users > 0 ? -1 : System.nanoTime() - lastUsedNanos;
  }

  /** Returns false, and does nothing, if a task uses the connection or it is still being made. */
  boolean disconnectIfUnused() {
    Link connected;
    synchronized (this) {
      if (users > 0 || (link != null && !link.isDone())) {
        return false;
      }
      connected = connectedLink();
      link = null;
    }
    if (connected != null) {
      connected.connection().close();
    }
    return true;
  }
}
