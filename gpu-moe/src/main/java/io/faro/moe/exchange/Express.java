package io.faro.moe.exchange;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Patience;
import io.faro.moe.backend.Shape;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A small batch's way to and from one staged peer: pinned buffers that the resident kernel fills
 * and reads itself, and one WRITE. The meeting that follows says that it has landed. A rank reads
 * its inbox before its next meeting, and no peer is further ahead than that, so two halves take
 * turns.
 */
final class Express implements AutoCloseable {
  private static final int ALIGNMENT = 128;

  final int peer;

  /** On the device. */
  final long outboxAddress;

  private final long inboxAddress;
  private final Mesh mesh;
  private final Patience patience;
  private final int halfBytes;
  private final Region outbox;
  private final Region inbox;
  private final Cleanup cleanup = new Cleanup();
  private @Nullable RemoteRegion peersInbox;
  private CompletableFuture<Void> lastWrite = CompletableFuture.completedFuture(null);
  private int half;

  Express(Backend backend, Mesh mesh, Patience patience, Transport transport, int peer, Shape shape)
      throws IOException {
    this.mesh = mesh;
    this.patience = patience;
    this.peer = peer;
    int bytes = shape.smallTokens() * Math.max(shape.wireBytes(), shape.partialBytes());
    halfBytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    try {
      // As for the lanes, these kinds of access give whole pages.
      outbox = transport.allocate(halfBytes, Access.REMOTE_READ);
      cleanup.add(outbox::close);
      outboxAddress = pin(backend, outbox);
      inbox = transport.allocate(2 * halfBytes, Access.REMOTE_WRITE);
      cleanup.add(inbox::close);
      inboxAddress = pin(backend, inbox);
    } catch (IOException | RuntimeException e) {
      cleanup.close();
      throw e;
    }
  }

  private long pin(Backend backend, Region region) {
    long address = backend.pin(region.memory());
    cleanup.add(() -> backend.unpin(region.memory()));
    return address;
  }

  void offerInbox() {
    mesh.offer(peer, inbox.remote());
  }

  void acceptInbox() throws IOException {
    peersInbox = mesh.accept(peer);
  }

  /** Both ends call this once in each exchange, with 0 if they have nothing to send. */
  void post(int bytes) {
    half ^= 1;
    if (bytes > 0) {
      Batch batch = new Batch(outbox);
      batch.add(0, requireNonNull(peersInbox), (long) half * halfBytes, bytes);
      lastWrite = mesh.connection(peer).write(batch, patience.deadline());
    }
  }

  void awaitLanding(String phase) throws IOException {
    Mesh.await(lastWrite, peer, phase);
  }

  /** Where the peer's part of the last exchange is, on the device. */
  long arrivedAddress() {
    return inboxAddress + (long) half * halfBytes;
  }

  @Override
  public void close() {
    lastWrite.exceptionally(ignored -> null).join();
    cleanup.close();
  }
}
