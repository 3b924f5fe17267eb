package io.faro.shuffle.peers;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.wire.Message;
import io.faro.transport.Connection;
import io.faro.transport.Transport;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;

/** An outbound connection, and the leases and descriptors that were got over it. Thread-safe. */
public final class Link {
  private final Transport transport;
  private final Connection connection;
  private final Switchboard switchboard;
  private final IntPredicate isBeingRead;
  private final Map<Integer, Lease> leases = new ConcurrentHashMap<>();
  private volatile CompletableFuture<?> overdue = CompletableFuture.completedFuture(null);

  Link(
      Transport transport,
      Connection connection,
      Switchboard switchboard,
      IntPredicate isBeingRead) {
    this.transport = transport;
    this.connection = connection;
    this.switchboard = switchboard;
    this.isBeingRead = isBeingRead;
  }

  public Transport transport() {
    return transport;
  }

  public Connection connection() {
    return connection;
  }

  /** Completes once the owner has written the spans. */
  public CompletableFuture<?> pack(Message.Pack request, Counters counters) {
    return switchboard.call(connection, request, Message.Written.class, counters);
  }

  Lease lease(int shuffleId) {
    return leases.computeIfAbsent(shuffleId, id -> new Lease(this, id));
  }

  /**
   * Each look-up also gives back the leases that no task here needs, so the owner can make room.
   */
  private Message.Lookup request(int shuffleId, long[] mapIds) {
    int[] released =
        leases.entrySet().stream()
            .filter(
                entry ->
                    entry.getKey() != shuffleId && entry.getValue().giveBackUnless(isBeingRead))
            .limit(Message.Lookup.MAX_RELEASED)
            .mapToInt(Map.Entry::getKey)
            .toArray();
    return new Message.Lookup(shuffleId, released, mapIds);
  }

  CompletableFuture<Message.Found> lookUp(int shuffleId, long[] mapIds, Counters counters) {
    return switchboard.call(connection, request(shuffleId, mapIds), Message.Found.class, counters);
  }

  /** An owner that does not answer keeps its connection, which READs still need. */
  CompletableFuture<Message.Found> renew(int shuffleId, Counters counters) {
    return switchboard.callPatiently(
        connection, request(shuffleId, new long[0]), Message.Found.class, counters);
  }

  /** The owner counts as silent until this renewal ends. */
  void noteOverdue(CompletableFuture<?> renewal) {
    if (!renewal.isDone()) {
      overdue = renewal;
    }
  }

  boolean isOwnerSilent() {
    return !overdue.isDone();
  }

  int descriptors() {
    return leases.values().stream().mapToInt(Lease::size).sum();
  }

  void forget(int shuffleId) {
    leases.remove(shuffleId);
  }

  void forgetIdle(long idleMs) {
    leases
        .entrySet()
        .removeIf(entry -> !isBeingRead.test(entry.getKey()) && entry.getValue().unusedFor(idleMs));
  }
}
