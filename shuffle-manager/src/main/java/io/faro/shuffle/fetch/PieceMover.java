package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.Lease;
import io.faro.shuffle.peers.Link;
import io.faro.shuffle.wire.Descriptor;
import io.faro.shuffle.wire.IndexEntry;
import io.faro.shuffle.wire.Message;
import io.faro.transport.Batch;
import io.faro.transport.BufferPool;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Moves pieces through pooled buffers, by READ or by WRITE, and tries a failed one once more. */
final class PieceMover {
  /** Uses a piece's bytes while its buffer is still held. Throwing rejects them. */
  interface Sink {
    void accept(Piece piece, ByteBuffer bytes) throws IOException;
  }

  private final FetchTask task;

  PieceMover(FetchTask task) {
    this.task = task;
  }

  /** Starts a piece that can wait, unless the pool has no buffer to spare. */
  boolean tryStart(Piece piece, Link link) {
    BufferPool.Buffer buffer = task.sources.buffers().tryAcquire(use(piece, link));
    if (buffer != null) {
      start(piece, link, buffer);
    }
    return buffer != null;
  }

  /** Starts a piece that the caller collects next. A failure shows when it does. */
  void start(Piece piece, Link link) {
    try {
      start(piece, link, task.awaitBuffer(use(piece, link)));
    } catch (IOException e) {
      piece.done = CompletableFuture.failedFuture(e);
    }
  }

  private static BufferPool.Use use(Piece piece, Link link) {
    return new BufferPool.Use(link.transport(), piece.view == null ? piece.owner.peer : null);
  }

  private void start(Piece piece, Link link, BufferPool.Buffer buffer) {
    piece.buffer = buffer;
    piece.startedNanos = System.nanoTime();
    try {
      piece.done =
          piece.view == null
              ? link.pack(packRequest(piece, buffer.region()), task.counters)
              : link.read(
                  batch(piece, piece.view, buffer.region()),
                  Deadline.afterMs(task.sources.settings().timeoutMs()));
    } catch (IndexOutOfBoundsException e) {
      piece.done =
          CompletableFuture.failedFuture(
              new IOException("A block lies outside its owner's region", e));
    }
  }

  private Batch batch(Piece piece, Lease.View view, Region local) {
    Batch batch = new Batch(local);
    int unit = piece.index ? IndexEntry.BYTES : 1;
    int at = 0;
    for (int position = piece.from; position < piece.to; position++) {
      Descriptor.Registered output = requireNonNull(view.registered()[piece.owner.range(position)]);
      int length = piece.length(position) * unit;
      batch.add(
          at, piece.index ? output.index() : output.data(), piece.start(position) * unit, length);
      at += length;
    }
    task.counters.add(Counter.ROUND_TRIPS, 1);
    task.counters.add(Counter.WORK_REQUESTS, batch.size());
    return batch;
  }

  private static Message.Pack packRequest(Piece piece, Region target) {
    OwnerBlocks blocks = piece.owner.blocks;
    int spans = piece.to - piece.from;
    Message.Pack request =
        new Message.Pack(
            blocks.shuffleId,
            piece.index,
            target.remote(),
            new long[spans],
            new long[spans],
            new int[spans]);
    for (int i = 0; i < spans; i++) {
      request.mapIds()[i] = blocks.mapIds[piece.owner.range(piece.from + i)];
      request.starts()[i] = piece.start(piece.from + i);
      request.lengths()[i] = piece.length(piece.from + i);
    }
    return request;
  }

  /** Waits for a started piece and passes it on. Throws only if a second attempt fails too. */
  void collect(Piece piece, Sink sink) throws IOException {
    try {
      try {
        finish(piece, sink);
      } catch (ConnectionLimitException e) {
        fetchByWrite(piece, sink);
      }
    } catch (IOException first) {
      try {
        fetchAgain(piece, sink);
      } catch (IOException second) {
        if (second != first) {
          second.addSuppressed(first);
        }
        throw second;
      }
    }
  }

  void fetchAgain(Piece piece, Sink sink) throws IOException {
    task.counters.add(Counter.RETRIES, 1);
    fetchByWrite(piece, sink);
  }

  /**
   * Fetches by WRITE, which needs no descriptor and so cannot be stale, on a new connection if the
   * old one has failed. One request holds fewer spans than a batch of READs, so it may take
   * several.
   */
  private void fetchByWrite(Piece piece, Sink sink) throws IOException {
    piece.view = null;
    int unit = piece.index ? IndexEntry.BYTES : 1;
    ByteBuffer whole = ByteBuffer.allocate(piece.lengthBytes);
    for (int from = piece.from; from < piece.to; from += Message.Pack.MAX_SPANS) {
      int to = Math.min(piece.to, from + Message.Pack.MAX_SPANS);
      int length = IntStream.range(from, to).map(piece::length).sum() * unit;
      Piece part = new Piece(piece.owner, piece.index, from, to, piece.skipBytes, length);
      task.untilConnectionFits(
          () -> {
            start(part, task.await(piece.owner.open()).link());
            finish(part, (ignored, bytes) -> whole.put(bytes.slice(0, length)));
            return part;
          });
    }
    sink.accept(piece, whole);
  }

  private void finish(Piece piece, Sink sink) throws IOException {
    try {
      task.await(piece.done);
      task.countTransferTime(System.nanoTime() - piece.startedNanos);
      sink.accept(piece, requireNonNull(piece.buffer).region().memory());
    } finally {
      drop(piece);
    }
  }

  /**
   * Gives a piece's buffer back once no transfer can touch it. The target of a WRITE gets no
   * completion, so without the owner's reply the buffer is never used again.
   */
  static void drop(Piece piece) {
    BufferPool.Buffer buffer = piece.buffer;
    if (buffer != null) {
      piece.buffer = null;
      boolean byWrite = piece.view == null;
      var unused =
          piece.done.whenComplete(
              (ignored, failure) -> {
                if (failure != null && byWrite && !(failure instanceof ConnectionLimitException)) {
                  buffer.discard();
                } else {
                  buffer.release();
                }
              });
    }
  }
}
