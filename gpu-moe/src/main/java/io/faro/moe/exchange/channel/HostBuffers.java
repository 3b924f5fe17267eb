package io.faro.moe.exchange.channel;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.Backend;
import io.faro.moe.exchange.collective.RankConnections;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A channel's outbox and inbox: host memory that both the transport and the device have pinned. */
final class HostBuffers implements AutoCloseable {
  final Region outbox;
  final Region inbox;

  /** Their addresses for kernels. */
  final long outboxOnDevice;

  final long inboxOnDevice;

  private final Backend backend;
  private final RankConnections connections;
  private final int peer;
  private final Cleanup cleanup = new Cleanup();
  private @Nullable RemoteRegion peersInbox;

  HostBuffers(
      Backend backend,
      RankConnections connections,
      Transport transport,
      int peer,
      int outboxBytes,
      int inboxBytes)
      throws IOException {
    this.backend = backend;
    this.connections = connections;
    this.peer = peer;
    try {
      // Memory that peers may reach is in whole pages of its own, which pinning needs. No peer is
      // told of the outbox.
      outbox = transport.allocate(outboxBytes, Access.REMOTE_READ);
      outboxOnDevice = pin(outbox);
      inbox = transport.allocate(inboxBytes, Access.REMOTE_WRITE);
      inboxOnDevice = pin(inbox);
    } catch (IOException | RuntimeException e) {
      cleanup.close();
      throw e;
    }
  }

  private long pin(Region region) {
    cleanup.add(region::close);
    long address = backend.pin(region.memory());
    cleanup.add(() -> backend.unpin(region.memory()));
    return address;
  }

  void offerInbox() {
    connections.offer(peer, inbox.remote());
  }

  void acceptInbox() throws IOException {
    peersInbox = connections.accept(peer);
  }

  /** Starts a WRITE from this outbox to the peer's inbox. */
  CompletableFuture<Void> write(int from, long to, int bytes, Deadline deadline) {
    Batch batch = new Batch(outbox);
    batch.add(from, requireNonNull(peersInbox), to, bytes);
    return connections.connection(peer).write(batch, deadline);
  }

  @Override
  public void close() {
    cleanup.close();
  }
}
