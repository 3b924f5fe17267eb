package io.faro.moe.exchange;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.Patience;
import io.faro.moe.backend.Shape;
import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Budget;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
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
final class Lanes implements AutoCloseable {
  private static final int LANES_FOR_ALL_PEERS = 8;
  private static final int CHUNK_BYTES = 4 << 20;

  private final Backend backend;
  private final Mesh mesh;
  private final Patience patience;
  private final int peer;
  private final int lanes;
  private final int chunkBytes;
  private final Region outbox;
  private final Region inbox;
  private final long[] sendStreams;
  private final long[] receiveStreams;
  private final boolean[] occupied;
  private final Cleanup cleanup = new Cleanup();
  private @Nullable RemoteRegion peersInbox;

  /** Both ends must arrive at the same number of lanes, so it follows from the shape alone. */
  Lanes(Backend backend, Mesh mesh, Patience patience, Transport transport, int peer, Shape shape)
      throws IOException {
    this.backend = backend;
    this.mesh = mesh;
    this.patience = patience;
    this.peer = peer;
    chunkBytes =
        (int)
            Budget.pinnedSize(Math.max(128 << 10, Math.min(CHUNK_BYTES, shape.stagingBytes() / 8)));
    lanes =
        (int)
            Math.min(
                Math.max(2, LANES_FOR_ALL_PEERS / (shape.ranks() - 1)),
                1 + shape.stagingBytes() / chunkBytes);
    occupied = new boolean[lanes];
    try {
      // Memory that peers may reach is in whole pages of its own, which pinning needs. No peer is
      // told of the outbox.
      outbox = pinned(transport, Access.REMOTE_READ);
      inbox = pinned(transport, Access.REMOTE_WRITE);
      sendStreams = newStreams();
      receiveStreams = newStreams();
    } catch (IOException | RuntimeException e) {
      cleanup.close();
      throw e;
    }
  }

  private Region pinned(Transport transport, Access access) throws IOException {
    Region region = transport.allocate(lanes * chunkBytes, access);
    cleanup.add(region::close);
    backend.pin(region.memory());
    cleanup.add(() -> backend.unpin(region.memory()));
    return region;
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

  void offerInbox() {
    mesh.offer(peer, inbox.remote());
  }

  void acceptInbox() throws IOException {
    peersInbox = mesh.accept(peer);
  }

  /** The work of one exchange. All of it must run at the same time. */
  List<Callable<@Nullable Void>> plan(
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
    return Mesh.SET_UP + 1 + 2 * lane;
  }

  private static int freeChannel(int lane) {
    return landedChannel(lane) + 1;
  }

  private void send(int lane, long source, long bytes, String phase) throws IOException {
    int own = lane * chunkBytes;
    for (long at = own; at < bytes; at += (long) lanes * chunkBytes) {
      int length = (int) Math.min(chunkBytes, bytes - at);
      backend.copy(
          HostMemory.addressOf(outbox.memory()) + own, source + at, length, sendStreams[lane]);
      patience.sleepUntilIdle(backend, sendStreams[lane], phase);
      if (occupied[lane]) {
        mesh.receive(peer, freeChannel(lane), phase);
      }
      occupied[lane] = true;
      Batch batch = new Batch(outbox);
      batch.add(own, requireNonNull(peersInbox), own, length);
      Mesh.await(mesh.connection(peer).write(batch, patience.deadline()), peer, phase);
      mesh.post(peer, landedChannel(lane));
    }
  }

  private void receive(int lane, long target, long bytes, String phase) throws IOException {
    int own = lane * chunkBytes;
    for (long at = own; at < bytes; at += (long) lanes * chunkBytes) {
      mesh.receive(peer, landedChannel(lane), phase);
      backend.copy(
          target + at,
          HostMemory.addressOf(inbox.memory()) + own,
          Math.min(chunkBytes, bytes - at),
          receiveStreams[lane]);
      patience.sleepUntilIdle(backend, receiveStreams[lane], phase);
      mesh.post(peer, freeChannel(lane));
    }
  }

  /** A lane that was cancelled may have left a copy running. */
  @Override
  public void close() {
    try {
      for (int lane = 0; lane < lanes; lane++) {
        patience.drain(backend, sendStreams[lane]);
        patience.drain(backend, receiveStreams[lane]);
      }
    } catch (IOException | IllegalStateException e) {
      LoggerFactory.getLogger(Lanes.class).debug("Closing on a failed device", e);
    }
    cleanup.close();
  }
}
