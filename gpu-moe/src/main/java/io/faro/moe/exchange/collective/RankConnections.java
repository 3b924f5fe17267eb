package io.faro.moe.exchange.collective;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Transport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A connection to every other rank, with ordered channels of short messages over each. A channel
 * has one sending and one receiving thread at a time. A message starts with its sender and its
 * channel.
 */
public final class RankConnections implements Receiver {
  public static final int SET_UP = 0;
  // Messages on these channels have no body and no reader. They change the sender's state here.
  private static final int LOADING = 253;
  private static final int FAILED = 254;
  private static final int DETACHED = 255;

  private static final int HEADER_BYTES = 3;
  private static final long SLICE_MS = 20;

  private final int rank;
  private final WaitPolicy waitPolicy;
  private final AtomicReferenceArray<@Nullable Connection> connections;
  private final Map<Integer, BlockingQueue<byte[]>> inboxes = new ConcurrentHashMap<>();

  private final Map<Integer, Deadline> loadingUntil = new ConcurrentHashMap<>();
  private final Set<Integer> failed = ConcurrentHashMap.newKeySet();

  /**
   * Peers in other processes that map this rank's device memory, and have not said that they
   * stopped.
   */
  private final Set<Integer> attached = ConcurrentHashMap.newKeySet();

  /** Peers that map this rank's memory or did so. They wait to hear the same of this rank. */
  private final Set<Integer> sharingMemory = ConcurrentHashMap.newKeySet();

  private volatile boolean aborted;

  public RankConnections(int rank, int ranks, WaitPolicy waitPolicy) {
    this.rank = rank;
    this.waitPolicy = waitPolicy;
    connections = new AtomicReferenceArray<>(ranks);
  }

  public void connect(int peer, Transport transport, String address) throws IOException {
    connections.set(peer, await(transport.connect(address, waitPolicy.deadline()), peer, "set-up"));
  }

  /** Of a peer that connects to this rank, only after its first message. */
  public Connection connection(int peer) {
    return requireNonNull(connections.get(peer));
  }

  /** A failure closes the connection, and shows in the next wait. */
  public void post(int peer, int channel, byte... body) {
    byte[] message = new byte[HEADER_BYTES + body.length];
    ByteBuffer.wrap(message).putShort((short) rank).put((byte) channel).put(body);
    var unused = connection(peer).send(message, waitPolicy.deadline());
  }

  /** Tells a peer of a region. It accepts them in the same order. */
  public void offer(int peer, RemoteRegion region) {
    byte[] descriptor = new byte[RemoteRegion.WIRE_BYTES];
    region.writeTo(ByteBuffer.wrap(descriptor));
    post(peer, SET_UP, descriptor);
  }

  public RemoteRegion accept(int peer) throws IOException {
    return RemoteRegion.readFrom(receive(peer, SET_UP, "set-up"));
  }

  public ByteBuffer receive(int peer, int channel, String phase) throws IOException {
    Deadline deadline = waitPolicy.deadline();
    try {
      while (true) {
        boolean gone = isGone(peer);
        byte[] message = inbox(peer, channel).poll(SLICE_MS, TimeUnit.MILLISECONDS);
        if (message != null) {
          return ByteBuffer.wrap(message).position(HEADER_BYTES);
        }
        checkWait(peer, gone, phase, deadline);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException(
          "Interrupted while waiting for rank " + peer + ", in " + phase);
    }
  }

  /** Whether nothing more will come from a peer. */
  public boolean isGone(int peer) {
    Connection connection = connections.get(peer);
    return aborted || failed.contains(peer) || (connection != null && !connection.isOpen());
  }

  /**
   * Ends a wait that is in vain. {@code gone} must have been found before the last look, or a
   * peer's last words could be missed.
   */
  public void checkWait(int peer, boolean gone, String phase, Deadline deadline)
      throws IOException {
    if (gone) {
      throw new IOException("Rank " + peer + " has failed or left, in " + phase);
    } else if (deadline.hasPassed() && loadingUntil.getOrDefault(peer, deadline).hasPassed()) {
      throw new IOException(
          "Rank " + peer + " did not answer within " + waitPolicy.timeoutMs() + " ms, in " + phase);
    }
    waitPolicy.checkCancelled();
  }

  /** The transport's own deadline bounds this, and only then is the operation's memory free. */
  public static <T> T await(CompletableFuture<T> future, int peer, String phase)
      throws IOException {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw new IOException("Cannot reach rank " + peer + ", in " + phase + ": " + e.getCause(), e);
    }
  }

  private BlockingQueue<byte[]> inbox(int peer, int channel) {
    return inboxes.computeIfAbsent(peer << 8 | channel, key -> new LinkedBlockingQueue<>());
  }

  @Override
  public void onMessage(Connection connection, byte[] message) {
    int peer = message.length < HEADER_BYTES ? -1 : ByteBuffer.wrap(message).getShort();
    if (peer < 0
        || peer >= connections.length()
        || !(connections.compareAndSet(peer, null, connection)
            || connection.equals(connections.get(peer)))) {
      connection.close();
    } else {
      switch (message[2] & 0xFF) {
        case LOADING -> loadingUntil.put(peer, waitPolicy.deadline());
        case FAILED -> failed.add(peer);
        case DETACHED -> attached.remove(peer);
        default -> inbox(peer, message[2] & 0xFF).add(message);
      }
    }
  }

  /** Starts each peer's time-out for this rank again. */
  void announceLoading() {
    postToOpen(IntStream.range(0, connections.length()).boxed().toList(), LOADING);
  }

  private void postToOpen(Collection<Integer> peers, int channel) {
    peers.stream().filter(this::isOpen).forEach(peer -> post(peer, channel));
  }

  private boolean isOpen(int peer) {
    Connection connection = connections.get(peer);
    return connection != null && connection.isOpen();
  }

  /** Notes that this rank and a peer in another process map each other's device memory. */
  public void shareMemoryWith(int peer) {
    sharingMemory.add(peer);
    attached.add(peer);
  }

  /**
   * Ends every wait here, and every peer's wait for this rank. Peers that map this rank's memory
   * stay connected, since a closed connection tells them that they may free their own.
   */
  public synchronized void abort() {
    if (!aborted) {
      aborted = true;
      postToOpen(sharingMemory, FAILED);
      IntStream.range(0, connections.length())
          .filter(peer -> !sharingMemory.contains(peer) && isOpen(peer))
          .forEach(peer -> connection(peer).close());
    }
  }

  public void announceDetached() {
    postToOpen(sharingMemory, DETACHED);
  }

  /** Whether, by the deadline, each peer has let go of this rank's memory or has ended. */
  public boolean awaitDetached(Deadline deadline) {
    while (attached.stream().anyMatch(this::isOpen)) {
      if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
        return false;
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(SLICE_MS));
    }
    return true;
  }

  public void disconnect() {
    for (int peer = 0; peer < connections.length(); peer++) {
      Connection connection = connections.get(peer);
      if (connection != null) {
        connection.close();
      }
    }
  }
}
