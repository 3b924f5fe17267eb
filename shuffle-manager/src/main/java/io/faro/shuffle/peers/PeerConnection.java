package io.faro.shuffle.peers;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.protocol.Message;
import io.faro.transport.Batch;
import io.faro.transport.Connection;
import io.faro.transport.ConnectionKeys;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.Transport;
import io.faro.transport.Unsealer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.Supplier;

/** An outbound connection, and the leases and descriptors that were got over it. Thread-safe. */
public final class PeerConnection {
  /** How long a new connection may wait for its first transfer when its place is wanted. */
  private static final long FIRST_TRANSFER_MS = 1000;

  private final Transport transport;
  private final Connection connection;
  private final RpcClient client;
  private final RpcDispatcher dispatcher;
  private final IntPredicate isBeingRead;
  private final Map<Integer, Lease> leases = new ConcurrentHashMap<>();
  private volatile CompletableFuture<?> overdue = CompletableFuture.completedFuture(null);

  private final Deadline firstTransferBy = Deadline.afterMs(FIRST_TRANSFER_MS);
  private int inFlight;
  private boolean hasTransferred;
  private boolean unwanted;

  PeerConnection(
      Transport transport,
      Connection connection,
      RpcClient client,
      RpcDispatcher dispatcher,
      IntPredicate isBeingRead) {
    this.transport = transport;
    this.connection = connection;
    this.client = client;
    this.dispatcher = dispatcher;
    this.isBeingRead = isBeingRead;
  }

  public Transport transport() {
    return transport;
  }

  /** Present if what comes over it is sealed. */
  public Optional<Unsealer> unsealer() {
    return connection.keys().map(ConnectionKeys::ofPeersTransport);
  }

  Connection connection() {
    return connection;
  }

  /** Completes once the owner has filled all of the ring's buffers. */
  public CompletableFuture<Message.Written> grant(Message.Ring ring, Counters counters) {
    return use(true, () -> client.call(connection, ring, Message.Written.class, counters));
  }

  /** Copies from the start of a buffer. If the connection is sealed, that holds one whole text. */
  public void copyArrived(long textNumber, ByteBuffer buffer, byte[] target, int at, int bytes)
      throws IOException {
    Unsealer unsealer = unsealer().orElse(null);
    if (unsealer == null) {
      buffer.get(0, target, at, bytes);
    } else {
      unsealer.open(
          new Unsealer.Expected(textNumber, bytes),
          0,
          buffer,
          0,
          ByteBuffer.wrap(target, at, bytes));
    }
  }

  public CompletableFuture<?> read(Batch batch, Deadline deadline) {
    return use(true, () -> connection.read(batch, deadline));
  }

  /** Fails with a DamagedOutputException if the owner finds a wrong checksum on its disk. */
  public CompletableFuture<?> verify(Message.Verify request, Counters counters) {
    return use(true, () -> client.call(connection, request, Message.Verified.class, counters));
  }

  /** Runs an operation, unless the connection is giving way. It does not close under one. */
  private <T> CompletableFuture<T> use(boolean isTransfer, Supplier<CompletableFuture<T>> start) {
    synchronized (this) {
      if (isGivingWay()) {
        return CompletableFuture.failedFuture(gaveWay());
      }
      inFlight++;
      hasTransferred |= isTransfer;
    }
    dispatcher.noteUse(this);
    return start
        .get()
        .whenComplete(
            (result, failure) -> {
              synchronized (this) {
                inFlight--;
              }
              closeIfDrained();
            });
  }

  /** Closes the connection once nothing is in flight, so that another can have its place. */
  void giveWay() {
    synchronized (this) {
      unwanted = true;
    }
    closeIfDrained();
  }

  /** Each connection carries one transfer first, or readers could evict each other for ever. */
  private synchronized boolean isGivingWay() {
    return unwanted && (hasTransferred || firstTransferBy.hasPassed());
  }

  private void closeIfDrained() {
    synchronized (this) {
      if (inFlight > 0 || !isGivingWay()) {
        return;
      }
    }
    connection.close();
  }

  private static ConnectionLimitException gaveWay() {
    return new ConnectionLimitException("The connection gave way to another");
  }

  boolean isUsable() {
    return connection.isOpen() && !isGivingWay();
  }

  Lease lease(int shuffleId) {
    return leases.computeIfAbsent(shuffleId, id -> new Lease(this, id));
  }

  /** Each look-up gives back the leases that no task here needs, so the owner can make room. */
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
    return use(
        false,
        () -> client.call(connection, request(shuffleId, mapIds), Message.Found.class, counters));
  }

  /** An owner that does not answer keeps its connection, which READs still need. */
  CompletableFuture<Message.Found> renew(int shuffleId, Counters counters) {
    return client
        .callPatiently(connection, request(shuffleId, new long[0]), Message.Found.class, counters)
        .exceptionallyCompose(
            failure -> CompletableFuture.failedFuture(isGivingWay() ? gaveWay() : failure));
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
