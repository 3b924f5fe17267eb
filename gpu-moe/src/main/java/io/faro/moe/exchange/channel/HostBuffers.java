package io.faro.moe.exchange.channel;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.Backend;
import io.faro.moe.exchange.collective.RankConnections;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.ConnectionKeys;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Sealer;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A channel's outbox and inbox: host memory that the device has pinned. They are divided into
 * places of one size. A sealed transport has boxes of its own for the wire, so no peer can reach
 * rows in clear.
 */
final class HostBuffers implements AutoCloseable {
  final Region outbox;
  final Region inbox;

  /** Their addresses for kernels. */
  final long outboxOnDevice;

  final long inboxOnDevice;

  private final String name;
  private final Backend backend;
  private final RankConnections connections;
  private final int peer;
  private final int placeBytes;
  private final int wirePlaceBytes;
  private final Region wireOut;
  private final Region wireIn;
  private final Cleanup cleanup = new Cleanup();
  private @Nullable RemoteRegion peersInbox;
  private Optional<ConnectionKeys> keys = Optional.empty();

  /** How many places of what size the boxes have. The name tells it from a pair's other buffers. */
  record Places(String name, int bytes, int outbound, int inbound) {}

  HostBuffers(
      Backend backend, RankConnections connections, Transport transport, int peer, Places places)
      throws IOException {
    this.backend = backend;
    this.connections = connections;
    this.peer = peer;
    name = places.name();
    placeBytes = places.bytes();
    boolean sealed = transport.sealer().isPresent();
    wirePlaceBytes = sealed ? Sealer.sealedBytes(placeBytes) : placeBytes;
    try {
      // Pinning needs whole pages, which shm gives only to memory that peers may reach. No peer is
      // told of such a box unless it is the wire's.
      Access own = transport.name().equals("shm") ? Access.REMOTE_READ : Access.LOCAL;
      outbox = keep(transport.allocate(places.outbound() * placeBytes, own));
      outboxOnDevice = pin(outbox);
      inbox =
          keep(
              transport.allocate(
                  places.inbound() * placeBytes, sealed ? own : Access.REMOTE_WRITE));
      inboxOnDevice = pin(inbox);
      wireOut =
          sealed
              ? keep(transport.allocate(places.outbound() * wirePlaceBytes, Access.LOCAL))
              : outbox;
      wireIn =
          sealed
              ? keep(transport.allocate(places.inbound() * wirePlaceBytes, Access.REMOTE_WRITE))
              : inbox;
    } catch (IOException | RuntimeException e) {
      cleanup.close();
      throw e;
    }
  }

  private Region keep(Region region) {
    cleanup.add(region::close);
    return region;
  }

  private long pin(Region region) {
    long address = backend.pin(region.memory());
    cleanup.add(() -> backend.unpin(region.memory()));
    return address;
  }

  void offerInbox() {
    connections.offer(peer, wireIn.remote());
  }

  void acceptInbox() throws IOException {
    peersInbox = connections.accept(peer);
    keys = connections.connection(peer).keys();
  }

  /** Starts a WRITE from a place of this outbox to one of the peer's inbox. */
  CompletableFuture<Void> write(int from, int to, int bytes, Deadline deadline) throws IOException {
    if (keys.isPresent()) {
      keys.get()
          .sending(name + to)
          .seal(
              outbox.memory().slice(from * placeBytes, bytes)::get,
              bytes,
              wireOut.memory(),
              from * wirePlaceBytes);
    }
    Batch batch = new Batch(wireOut);
    batch.add(
        from * wirePlaceBytes,
        requireNonNull(peersInbox),
        (long) to * wirePlaceBytes,
        keys.isPresent() ? Sealer.sealedBytes(bytes) : bytes);
    return connections.connection(peer).write(batch, deadline);
  }

  /** Call it once for each WRITE that has landed, before its place of the inbox is read. */
  void receive(int place, int bytes) throws IOException {
    if (keys.isPresent()) {
      keys.get()
          .receiving(name + place)
          .openNext(
              wireIn.memory(),
              place * wirePlaceBytes,
              inbox.memory().slice(place * placeBytes, bytes));
    }
  }

  @Override
  public void close() {
    cleanup.close();
  }
}
