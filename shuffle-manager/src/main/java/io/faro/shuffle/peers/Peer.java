package io.faro.shuffle.peers;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.driver.PeerInfo;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.Hosts;
import io.faro.transport.PeerAddress;
import io.faro.transport.Sealer;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Another executor, as this one reads from it. Thread-safe. */
public final class Peer {
  private static final Logger LOG = LoggerFactory.getLogger(Peer.class);

  /** A peer's ports may change, so what is older than this is asked for again before connecting. */
  private static final long FRESH_MS = 5000;

  /** A full peer refuses many connections a second, and the driver must not hear of each. */
  private static final long REFRESH_PAUSE_MS = 1000;

  private final Peers peers;
  private final List<Transport> own;
  private final boolean mappable;
  private volatile PeerInfo info;
  private volatile List<Transport> transports;
  private volatile TransferWindow window = new TransferWindow();
  private Deadline freshUntil = Deadline.afterMs(FRESH_MS);
  private boolean refreshedSinceConnecting;
  private Deadline refreshAgainAt = Deadline.afterMs(0);
  private @Nullable CompletableFuture<PeerConnection> connection;
  private Deadline coolUntil = Deadline.afterMs(0);
  private int users;
  private long lastUsedNanos = System.nanoTime();

  Peer(PeerInfo info, Peers peers, List<Transport> own, boolean mayMap) {
    this.info = info;
    this.peers = peers;
    this.own = own;
    mappable =
        mayMap
            && Hosts.isThisHost(info.address().host())
            && info.localDirs().stream().allMatch(dir -> Files.isReadable(Path.of(dir)));
    transports = info.address().reachableBy(own);
  }

  String executorId() {
    return info.executorId();
  }

  private boolean mayHaveMoved() {
    return !mappable
        && !hasConnection()
        && own.stream()
            .anyMatch(
                transport ->
                    transport.addressesChange()
                        && info.address().byTransport().containsKey(transport.name()));
  }

  synchronized boolean isStale() {
    return freshUntil.hasPassed() && coolUntil.hasPassed() && mayHaveMoved();
  }

  /** True at most once for each connection that has failed. */
  synchronized boolean claimRefreshAfterFailure() {
    boolean due =
        connection != null
            && !refreshedSinceConnecting
            && refreshAgainAt.hasPassed()
            && mayHaveMoved();
    if (due) {
      refreshedSinceConnecting = true;
      refreshAgainAt = Deadline.afterMs(REFRESH_PAUSE_MS);
    }
    return due;
  }

  /** Takes the driver's latest word, and looks again at this executor's own ports. */
  synchronized void refresh(PeerInfo latest) {
    info = latest;
    transports = latest.address().reachableBy(own);
    freshUntil = Deadline.afterMs(FRESH_MS);
  }

  /** The one that a connection will try first. */
  public Optional<Transport> firstTransport() {
    return transports.stream().findFirst();
  }

  public TransferWindow window() {
    return window;
  }

  public List<String> localDirs() {
    return info.localDirs();
  }

  /** How many bytes of blocks one WRITE from it to a buffer of this size carries. */
  public int transferBytes(int ownBufferBytes) {
    int room = Math.min(ownBufferBytes, info.bufferBytes());
    return maySeal() ? Sealer.capacityOf(room) : room;
  }

  /** Whether any of the transports that may come to reach it is sealed. */
  public boolean maySeal() {
    return own.stream().anyMatch(transport -> transport.sealer().isPresent());
  }

  /** Whether this process may map the peer's files. */
  public boolean isMappable() {
    return mappable;
  }

  /** Why READ and WRITE are not to be tried now, or null if they are. */
  public synchronized @Nullable Counter obstacle() {
    if (!transports.isEmpty()) {
      return coolUntil.hasPassed() ? null : Counter.COOLING_OFF;
    }
    return !peers.expectsRdma
            && info.address().byTransport().keySet().stream().allMatch("shm"::equals)
        ? Counter.NO_RDMA
        : Counter.NO_TRANSPORT;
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

  /** Connects if need be. Call between retain and release. */
  public CompletableFuture<PeerConnection> connection() {
    CompletableFuture<PeerConnection> fresh = new CompletableFuture<>();
    PeerConnection replaced;
    synchronized (this) {
      if (connection != null && (!connection.isDone() || openConnection() != null)) {
        return connection;
      }
      replaced = connectedConnection();
      connection = fresh;
      refreshedSinceConnecting = false;
      window = new TransferWindow();
    }
    if (replaced != null) {
      replaced.giveWay();
    }
    peers.makeRoomForConnection();
    PeerAddress address = info.address();
    connect(address, address.reachableBy(own), fresh);
    return fresh;
  }

  private void connect(
      PeerAddress address, List<Transport> choices, CompletableFuture<PeerConnection> result) {
    if (choices.isEmpty()) {
      result.completeExceptionally(new IOException("No transport reaches the executor any more"));
      return;
    }
    Transport transport = choices.get(0);
    var unused =
        transport
            .connect(address.on(transport), Deadline.afterMs(peers.timeoutMs()))
            .whenComplete(
                (opened, failure) -> {
                  if (failure == null) {
                    result.complete(peers.newConnection(transport, opened));
                  } else if (choices.size() > 1 && !(failure instanceof ConnectionLimitException)) {
                    connect(address, choices.subList(1, choices.size()), result);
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
