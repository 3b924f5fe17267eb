package io.faro.shuffle.peers;

import io.faro.shuffle.conf.Mode;
import io.faro.shuffle.conf.Setting;
import io.faro.shuffle.conf.Settings;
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

/** The executors that this one reads from. Its connections to them are bounded. Thread-safe. */
public final class Peers {
  /** An executor can hold migrated outputs before it has registered, so it is asked for again. */
  private static final long UNKNOWN_MS = 5000;

  private final Settings settings;
  private final Directory directory;
  private final List<Transport> transports;
  private final Switchboard switchboard;
  private final int maxLinks;
  private final Map<String, Peer> known = new ConcurrentHashMap<>();
  private final Map<String, Deadline> unknown = new ConcurrentHashMap<>();
  private final Map<Integer, Integer> readers = new ConcurrentHashMap<>();

  public Peers(
      Settings settings,
      Directory directory,
      List<Transport> transports,
      Switchboard switchboard,
      int maxLinks) {
    this.settings = settings;
    this.directory = directory;
    this.transports = transports;
    this.switchboard = switchboard;
    this.maxLinks = maxLinks;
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
      } else if (!unknown.containsKey(id)) {
        toAsk.add(id);
      }
    }
    if (!toAsk.isEmpty()) {
      for (PeerInfo info : directory.lookUp(toAsk)) {
        found.put(
            info.executorId(),
            known.computeIfAbsent(
                info.executorId(), id -> new Peer(info, this, transports, settings.mapsPeers())));
      }
      toAsk.stream()
          .filter(id -> !found.containsKey(id))
          .forEach(id -> unknown.put(id, Deadline.afterMs(UNKNOWN_MS)));
    }
    return found;
  }

  /** Counts a task as reading a shuffle, so that its leases are not given back. */
  public void startReading(int shuffleId) {
    readers.merge(shuffleId, 1, Integer::sum);
  }

  public void stopReading(int shuffleId) {
    readers.computeIfPresent(shuffleId, (id, count) -> count == 1 ? null : count - 1);
  }

  public void forget(int shuffleId) {
    openLinks().forEach(link -> link.forget(shuffleId));
  }

  public void closeIdle(long idleMs) {
    unknown.values().removeIf(Deadline::hasPassed);
    openLinks().forEach(link -> link.forgetIdle(idleMs));
    known.forEach(
        (id, peer) -> {
          if (isIdle(peer, idleMs) && peer.disconnectIfUnused() && readers.isEmpty()) {
            known.computeIfPresent(id, (key, cached) -> isIdle(cached, idleMs) ? null : cached);
          }
        });
  }

  /** How many descriptors of peers' outputs are cached. */
  public int descriptors() {
    return openLinks().mapToInt(Link::descriptors).sum();
  }

  private static boolean isIdle(Peer peer, long idleMs) {
    return peer.idleNanos() >= TimeUnit.MILLISECONDS.toNanos(idleMs);
  }

  private Stream<Link> openLinks() {
    return known.values().stream().map(Peer::openLink).filter(Objects::nonNull);
  }

  /** Closes the connections that have been unused for longest, until a new one is within bounds. */
  void makeRoomForLink() {
    Map<Peer, Long> linked = new HashMap<>();
    known.values().stream()
        .filter(Peer::hasLink)
        .forEach(peer -> linked.put(peer, peer.idleNanos()));
    for (int excess = linked.size() - maxLinks; excess > 0; excess--) {
      Peer idlest = Collections.max(linked.entrySet(), Map.Entry.comparingByValue()).getKey();
      linked.remove(idlest);
      idlest.disconnectIfUnused();
    }
  }

  /** How many peers one task may work with at once. */
  public int lookAhead() {
    return Math.max(1, Math.min(16, maxLinks / 8));
  }

  Link newLink(Transport transport, Connection connection) {
    return new Link(transport, connection, switchboard, readers::containsKey);
  }

  long timeoutMs() {
    return settings.timeoutMs();
  }

  /** Without TCP to turn to, giving up on a peer early would only fail more tasks. */
  long coolOffMs() {
    return settings.mode() == Mode.REQUIRED ? 0 : settings.get(Setting.COOL_OFF);
  }
}
