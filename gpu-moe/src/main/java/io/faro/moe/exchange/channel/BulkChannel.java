package io.faro.moe.exchange.channel;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.Shape;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.exchange.collective.RankConnections;
import io.faro.transport.Budget;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Moves device memory to and from one staged peer, through pinned host buffers and one-sided
 * WRITEs.
 *
 * <p>Chunks are dealt out to lanes. Each lane has a buffer, a stream and a thread in each
 * direction, so downloads, WRITEs and uploads overlap. A lane's sender says when a chunk has
 * landed, and writes the next only once the receiver has said that its buffer is free.
 */
public final class BulkChannel implements AutoCloseable {
  private static final int LANES_FOR_ALL_PEERS = 8;
  private static final int CHUNK_BYTES = 4 << 20;

  private static final int SMALLEST_CHUNK_BYTES = 16 << 10;

  private final Backend backend;
  private final RankConnections connections;
  private final WaitPolicy waitPolicy;
  private final int peer;
  private final int lanes;
  private final int chunkBytes;
  private final HostBuffers buffers;
  private final long[] sendStreams;
  private final long[] receiveStreams;
  private final boolean[] occupied;
  private final Cleanup cleanup = new Cleanup();

  /**
   * Both ends must arrive at the same lanes, so these follow from the shape and {@code
   * maxPinnedBytes} alone.
   */
  public BulkChannel(
      Backend backend,
      RankConnections connections,
      WaitPolicy waitPolicy,
      Transport transport,
      int peer,
      Shape shape,
      long maxPinnedBytes)
      throws IOException {
    this.backend = backend;
    this.connections = connections;
    this.waitPolicy = waitPolicy;
    this.peer = peer;
    int bestChunkBytes =
        (int)
            Budget.pinnedSize(Math.max(128 << 10, Math.min(CHUNK_BYTES, shape.stagingBytes() / 8)));
    lanes =
        (int)
            Math.min(
                Math.max(2, LANES_FOR_ALL_PEERS / (shape.ranks() - 1)),
                1 + shape.stagingBytes() / bestChunkBytes);
    // A sealed lane has each buffer twice, and a little more for the seals.
    long boxes = transport.sealer().isPresent() ? 5 : 2;
    long fitting = maxPinnedBytes / (boxes * lanes) / SMALLEST_CHUNK_BYTES * SMALLEST_CHUNK_BYTES;
    chunkBytes = (int) Math.min(bestChunkBytes, Math.max(SMALLEST_CHUNK_BYTES, fitting));
    occupied = new boolean[lanes];
    try {
      buffers =
          new HostBuffers(
              backend,
              connections,
              transport,
              peer,
              new HostBuffers.Places("lane ", chunkBytes, lanes, lanes));
      cleanup.add(buffers::close);
      sendStreams = newStreams();
      receiveStreams = newStreams();
    } catch (IOException | RuntimeException e) {
      cleanup.close();
      throw e;
    }
  }

  private long[] newStreams() {
    long[] streams = new long[lanes];
    for (int lane = 0; lane < lanes; lane++) {
      long stream = backend.newStream();
      cleanup.add(() -> backend.destroyStream(stream));
      streams[lane] = stream;
    }
    return streams;
  }

  public void offerInbox() {
    buffers.offerInbox();
  }

  public void acceptInbox() throws IOException {
    buffers.acceptInbox();
  }

  /** The work of one exchange. All of it must run at the same time. */
  public List<Callable<@Nullable Void>> plan(
      long source, long sendBytes, long target, long receiveBytes, String phase) {
    List<Callable<@Nullable Void>> work = new ArrayList<>();
    for (int i = 0; i < lanes; i++) {
      int lane = i;
      if ((long) lane * chunkBytes < sendBytes) {
        work.add(
            () -> {
              send(lane, source, sendBytes, phase);
              return null;
            });
      }
      if ((long) lane * chunkBytes < receiveBytes) {
        work.add(
            () -> {
              receive(lane, target, receiveBytes, phase);
              return null;
            });
      }
    }
    return work;
  }

  private static int landedChannel(int lane) {
    return RankConnections.SET_UP + 1 + 2 * lane;
  }

  private static int freeChannel(int lane) {
    return landedChannel(lane) + 1;
  }

  private void send(int lane, long source, long bytes, String phase) throws IOException {
    int own = lane * chunkBytes;
    for (long at = own; at < bytes; at += (long) lanes * chunkBytes) {
      int length = (int) Math.min(chunkBytes, bytes - at);
      backend.copy(
          HostMemory.addressOf(buffers.outbox.memory()) + own,
          source + at,
          length,
          sendStreams[lane]);
      waitPolicy.sleepUntilIdle(backend, sendStreams[lane], phase);
      if (occupied[lane]) {
        connections.receive(peer, freeChannel(lane), phase);
      }
      occupied[lane] = true;
      RankConnections.await(buffers.write(lane, lane, length, waitPolicy.deadline()), peer, phase);
      connections.post(peer, landedChannel(lane));
    }
  }

  private void receive(int lane, long target, long bytes, String phase) throws IOException {
    int own = lane * chunkBytes;
    for (long at = own; at < bytes; at += (long) lanes * chunkBytes) {
      int length = (int) Math.min(chunkBytes, bytes - at);
      connections.receive(peer, landedChannel(lane), phase);
      buffers.receive(lane, length);
      backend.copy(
          target + at,
          HostMemory.addressOf(buffers.inbox.memory()) + own,
          length,
          receiveStreams[lane]);
      waitPolicy.sleepUntilIdle(backend, receiveStreams[lane], phase);
      connections.post(peer, freeChannel(lane));
    }
  }

  /** A lane that was cancelled may have left a copy running. */
  @Override
  public void close() {
    try {
      for (int lane = 0; lane < lanes; lane++) {
        waitPolicy.drain(backend, sendStreams[lane]);
        waitPolicy.drain(backend, receiveStreams[lane]);
      }
    } catch (IOException | IllegalStateException e) {
      LoggerFactory.getLogger(BulkChannel.class).debug("Closing on a failed device", e);
    }
    cleanup.close();
  }
}
