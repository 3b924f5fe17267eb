package io.faro.transport.shm;

import static java.util.Objects.requireNonNull;

import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Connection;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Secret;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A connection whose messages cross a Unix socket, and whose reads and writes are copies to and
 * from the peer's mapped segments.
 *
 * <p>It opens with three frames: the client's challenge; the server's proof and challenge; the
 * client's proof and folder. A server with no room answers the challenge with one byte.
 */
final class ShmConnection implements Connection {
  private static final int REFUSAL_BYTES = 1;

  private final ShmTransport transport;
  private final FrameSocket socket;
  private final Deadline openBy;
  private final CompletableFuture<Connection> opened = new CompletableFuture<>();
  private final byte[] challenge = Secret.nonce();
  private final AtomicReference<@Nullable IOException> failure = new AtomicReference<>();
  private FrameSocket.Handler handler = this::onClientChallenge;
  private volatile @Nullable PeerMemory peer;

  ShmConnection(ShmTransport transport, FrameSocket socket, Deadline openBy) {
    this.transport = transport;
    this.socket = socket;
    this.openBy = openBy;
  }

  void startAsServer() {
    socket.start(this);
  }

  CompletableFuture<Connection> startAsClient(Path serverFolder) {
    handler = frame -> onServerProof(frame, serverFolder);
    socket.start(this);
    greet(challenge, new byte[0]);
    return opened;
  }

  private void onClientChallenge(byte[] frame) throws IOException {
    try {
      transport.reserve(this);
    } catch (ConnectionLimitException e) {
      greet(new byte[REFUSAL_BYTES], new byte[0]);
      throw e;
    }
    handler = this::onClientProof;
    greet(transport.secret().prove(Secret.Role.SERVER, frame), challenge);
  }

  private void onServerProof(byte[] frame, Path serverFolder) throws IOException {
    if (frame.length == REFUSAL_BYTES) {
      throw ConnectionLimitException.ofPeer();
    }
    byte[] theirChallenge = checkProof(Secret.Role.SERVER, frame);
    greet(
        transport.secret().prove(Secret.Role.CLIENT, theirChallenge),
        transport.address().getBytes(StandardCharsets.UTF_8));
    open(serverFolder);
  }

  private void onClientProof(byte[] frame) throws IOException {
    open(Path.of(new String(checkProof(Secret.Role.CLIENT, frame), StandardCharsets.UTF_8)));
  }

  /** Checks the proof at the start of a frame and returns the rest. */
  private byte[] checkProof(Secret.Role role, byte[] frame) throws IOException {
    if (frame.length <= Secret.PROOF_BYTES
        || !transport.secret().verify(role, challenge, Arrays.copyOf(frame, Secret.PROOF_BYTES))) {
      throw new IOException("The peer does not know this application's secret");
    }
    return Arrays.copyOfRange(frame, Secret.PROOF_BYTES, frame.length);
  }

  private void greet(byte[] first, byte[] second) {
    byte[] frame = ByteBuffer.allocate(first.length + second.length).put(first).put(second).array();
    var unused = send(frame, openBy); // A failure closes the connection, which fails `opened`.
  }

  private void open(Path peerFolder) throws IOException {
    PeerMemory memory = new PeerMemory(peerFolder, transport.budget());
    peer = memory;
    handler = frame -> transport.receiver().onMessage(this, frame);
    if (!isOpen() || !opened.complete(this)) {
      memory.close();
      close();
    }
  }

  /** Selector thread. */
  void onReady() {
    try {
      socket.onReady(frame -> handler.onFrame(frame));
    } catch (IOException e) {
      fail(e);
    } catch (RuntimeException e) {
      fail(new IOException("Cannot handle a message", e));
    }
  }

  /** Selector thread. */
  void checkDeadlines() {
    if (peer == null ? openBy.hasPassed() : socket.isOverdue()) {
      fail(new DeadlineException(peer == null ? "Connecting" : "A message"));
    }
  }

  void unmapUnused() {
    PeerMemory memory = peer;
    if (memory != null) {
      memory.unmapUnused();
    }
  }

  @Override
  public CompletableFuture<Void> read(Batch batch, Deadline deadline) {
    return transfer(batch, Access.REMOTE_READ, deadline);
  }

  @Override
  public CompletableFuture<Void> write(Batch batch, Deadline deadline) {
    return transfer(batch, Access.REMOTE_WRITE, deadline);
  }

  private CompletableFuture<Void> transfer(Batch batch, Access access, Deadline deadline) {
    try {
      if (deadline.hasPassed()) {
        throw new DeadlineException("A transfer");
      }
      requireNonNull(peer).transfer(batch, access);
      return CompletableFuture.completedFuture(null);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(fail(e));
    }
  }

  @Override
  public CompletableFuture<Void> send(byte[] message, Deadline deadline) {
    Connection.checkMessage(message, MAX_FRAME_BYTES);
    try {
      return socket.send(message, deadline);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(fail(e));
    }
  }

  @Override
  public boolean isOpen() {
    return failure.get() == null;
  }

  @Override
  public void close() {
    fail(new IOException("The connection was closed"));
  }

  /** Closes the connection if it is open, and returns why it first closed. */
  private IOException fail(IOException cause) {
    if (failure.compareAndSet(null, cause)) {
      socket.close(cause);
      transport.forget(this);
      opened.completeExceptionally(cause);
      PeerMemory memory = peer;
      if (memory != null) {
        memory.close();
        transport.receiver().onClosed(this, cause);
      }
    }
    return requireNonNull(failure.get());
  }
}
