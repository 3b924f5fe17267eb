package io.faro.moe.exchange.channel;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Shape;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.exchange.collective.RankConnections;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/**
 * A small batch's way to and from one staged peer: pinned buffers that the resident kernel fills
 * and reads itself, and one WRITE. The collective that follows says that it has landed. A rank
 * reads its inbox before its next collective, and no peer is further ahead than that, so two halves
 * take turns.
 */
public final class SmallBatchChannel implements AutoCloseable {
  private static final int ALIGNMENT = 128;

  private final int peer;
  private final WaitPolicy waitPolicy;
  private final int halfBytes;
  private final HostBuffers buffers;
  private CompletableFuture<Void> lastWrite = CompletableFuture.completedFuture(null);
  private int half;

  public SmallBatchChannel(
      Backend backend,
      RankConnections connections,
      WaitPolicy waitPolicy,
      Transport transport,
      int peer,
      Shape shape)
      throws IOException {

    this.waitPolicy = waitPolicy;
    this.peer = peer;
    int bytes = shape.smallTokens() * Math.max(shape.wireBytes(), shape.partialBytes());
    halfBytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    buffers =
        new HostBuffers(
            backend,
            connections,
            transport,
            peer,
            new HostBuffers.Places("half ", halfBytes, 1, 2));
  }

  /** On the device. */
  public long outboxAddress() {
    return buffers.outboxOnDevice;
  }

  public void offerInbox() {
    buffers.offerInbox();
  }

  public void acceptInbox() throws IOException {
    buffers.acceptInbox();
  }

  /** Both ends call this once in each exchange, with 0 if they have nothing to send. */
  public void post(int bytes) throws IOException {
    half ^= 1;
    if (bytes > 0) {
      lastWrite = buffers.write(0, half, bytes, waitPolicy.deadline());
    }
  }

  public void awaitLanding(String phase) throws IOException {
    RankConnections.await(lastWrite, peer, phase);
  }

  /** Takes the peer's part of the last exchange, once, and says where it is on the device. */
  public long receive(int bytes) throws IOException {
    buffers.receive(half, bytes);
    return buffers.inboxOnDevice + (long) half * halfBytes;
  }

  @Override
  public void close() {
    lastWrite.exceptionally(ignored -> null).join();
    buffers.close();
  }
}
