package io.faro.shuffle.peers;

import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.PeerDirectory;
import io.faro.spark.driver.PeerInfo;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Transport;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The executors that this one reads from. Its connections to them are bounded. Thread-safe. */
public final class Peers {
  private static final Logger LOG = LoggerFactory.getLogger(Peers.class);

  /** An executor can hold migrated outputs before it has registered, so it is asked for again. */
  private static final long UNKNOWN_MS = 5000;

  private final Settings settings;
  private final PeerDirectory directory;
  private final List<Transport> transports;
  private final RpcClient client;
  private final RpcDispatcher dispatcher;
  private final int maxConnections;
  final boolean expectsRdma;
  private final Map<String, Peer> known = new ConcurrentHashMap<>();
  private final Map<String, Deadline> unknown = new ConcurrentHashMap<>();
  private final Map<Integer, Integer> readers = new ConcurrentHashMap<>();

  public Peers(
      Settings settings,
      PeerDirectory directory,
      List<Transport> transports,
      RpcClient client,
      RpcDispatcher dispatcher,
      int maxConnections) {
    this.settings = settings;
    expectsRdma = settings.expectsRdma();
    this.directory = directory;
    this.transports = transports;
    this.client = client;
    this.dispatcher = dispatcher;
    this.maxConnections = maxConnections;
  }

  /** Those of the executors that have registered. New ones cost one call to the driver together. */
  public Map<String, Peer> find(List<String> executorIds) {
    Map<String, Peer> found = new HashMap<>();
    List<String> toAsk = new ArrayList<>();
    for (String id : executorIds) {
      // Atomic with closeIdle, so that a peer is never dropped as it is handed out.
      Peer peer =
          known.computeIfPresent(
              id,
              (key, cached) -> {
                cached.touch();
                return cached;
              });
      if (peer != null) {
        found.put(id, peer);
      }
      if (peer == null ? !unknown.containsKey(id) : peer.isStale()) {
        toAsk.add(id);
      }
    }
    if (!toAsk.isEmpty()) {
      for (PeerInfo info : directory.lookUp(toAsk)) {
        Peer peer =
            known.computeIfAbsent(
                info.executorId(), id -> new Peer(info, this, transports, settings.mapsPeers()));
        peer.refresh(info);
        found.put(info.executorId(), peer);
      }
      toAsk.stream()
          .filter(id -> !found.containsKey(id))
          .forEach(id -> unknown.put(id, Deadline.afterMs(UNKNOWN_MS)));
    }
    return found;
  }

  /**
   * Asks the driver where a peer listens now, if its connection has failed. Call it on a task's
   * thread.
   */
  public void refreshAfterFailure(Peer peer) {
    if (peer.claimRefreshAfterFailure()) {
      try {
        directory.lookUp(List.of(peer.executorId())).forEach(peer::refresh);
      } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
        if (e instanceof InterruptedException) {
          throw e;
        }
        LOG.debug("The driver has not answered, so the peer keeps its last address", e);
      }
    }
  }

  /** Counts a task as reading a shuffle, so that its leases are not given back. */
  public void startReading(int shuffleId) {
    readers.merge(shuffleId, 1, Integer::sum);
  }

  public void stopReading(int shuffleId) {
    readers.computeIfPresent(shuffleId, (id, count) -> count == 1 ? null : count - 1);
  }

  /** How many tasks' readers are open. */
  public int readers() {
    return readers.values().stream().mapToInt(count -> count).sum();
  }

  public void forget(int shuffleId) {
    openConnections().forEach(connection -> connection.forget(shuffleId));
  }

  public void closeIdle(long idleMs) {
    unknown.values().removeIf(Deadline::hasPassed);
    openConnections().forEach(connection -> connection.forgetIdle(idleMs));
    known.forEach(
        (id, peer) -> {
          if (isIdle(peer, idleMs) && peer.disconnectIfUnused() && readers.isEmpty()) {
            known.computeIfPresent(id, (key, cached) -> isIdle(cached, idleMs) ? null : cached);
          }
        });
  }

  /** How many descriptors of peers' outputs are cached. */
  public int descriptors() {
    return openConnections().mapToInt(PeerConnection::descriptors).sum();
  }

  private static boolean isIdle(Peer peer, long idleMs) {
    return peer.idleNanos() >= TimeUnit.MILLISECONDS.toNanos(idleMs);
  }

  private Stream<PeerConnection> openConnections() {
    return known.values().stream().map(Peer::openConnection).filter(Objects::nonNull);
  }

  /** Closes the connections that have been unused for longest, until a new one is within bounds. */
  void makeRoomForConnection() {
    Map<Peer, Long> connected = new HashMap<>();
    known.values().stream()
        .filter(Peer::hasConnection)
        .forEach(peer -> connected.put(peer, peer.idleNanos()));
    for (int excess = connected.size() - maxConnections; excess > 0; excess--) {
      Peer idlest = Collections.max(connected.entrySet(), Map.Entry.comparingByValue()).getKey();
      connected.remove(idlest);
      idlest.disconnectIfUnused();
    }
  }

  /** How many peers one task may work with at once. */
  public int lookAhead() {
    return Math.max(1, Math.min(32, maxConnections / 8));
  }

  PeerConnection newConnection(Transport transport, Connection connection) {
    return new PeerConnection(transport, connection, client, dispatcher, readers::containsKey);
  }

  long timeoutMs() {
    return settings.timeoutMs();
  }

  /** Without TCP to turn to, giving up on a peer early would only fail more tasks. */
  long coolOffMs() {
    return settings.mode() == Mode.REQUIRED ? 0 : settings.get(Setting.COOL_OFF);
  }
}
