package io.faro.shuffle.replica;

import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.peers.Peer;
import io.faro.shuffle.peers.PeerConnection;
import io.faro.shuffle.protocol.Message;
import io.faro.transport.BufferPool;
import io.faro.transport.DeadlineException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/**
 * Pieces of an output's data file, which its owner WRITEs. One thread uses it, and retains the
 * peer.
 */
final class WrittenPieces implements PieceStream.Pieces {
  private final ExecutorFetchResources resources;
  private final Peer owner;
  private final OutputId output;
  private final long sizeBytes;
  private final byte[] piece;

  WrittenPieces(ExecutorFetchResources resources, Peer owner, OutputId output, long sizeBytes) {
    this.resources = resources;
    this.owner = owner;
    this.output = output;
    this.sizeBytes = sizeBytes;
    piece =
        new byte[(int) Math.min(sizeBytes, owner.transferBytes(resources.buffers().bufferBytes()))];
  }

  @Override
  public ByteBuffer at(long offset) throws IOException {
    int bytes = (int) Math.min(piece.length, sizeBytes - offset);
    try {
      PeerConnection connection = owner.connection().get();
      BufferPool.Buffer buffer =
          resources.buffers().acquire(connection.transport(), resources.settings().timeoutMs());
      if (buffer == null) {
        throw new DeadlineException("The wait for a transfer buffer");
      }
      Message.Pack pack =
          new Message.Pack(
              output.shuffleId(),
              false,
              buffer.region().remote(),
              new long[] {output.mapId()},
              new long[] {offset},
              new int[] {bytes});
      CompletableFuture<Message.Written> written =
          connection.grant(new Message.Ring(List.of(pack)), new Counters());
      try {
        connection.copyArrived(
            written.get().textNumbers()[0], buffer.region().memory(), piece, 0, bytes);
      } finally {
        buffer.releaseAfterWrite(written);
      }
    } catch (ExecutionException | InterruptedException e) {
      throw new IOException(Objects.requireNonNullElse(e.getCause(), e));
    }
    return ByteBuffer.wrap(piece, 0, bytes);
  }
}
