package io.faro.transport;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Keeps only the order that every card promises. The pieces of a connection's unfinished WRITEs
 * land in any order, with pauses. A message waits for the WRITEs before it.
 */
public final class TearingTransport extends WrappingTransport {
  private record Piece(Batch copy, Deadline deadline, CompletableFuture<Void> landed) {}

  private final AtomicLong pieces;
  private final Random random = new Random(1);

  /** {@code pieces} counts what lands. */
  public TearingTransport(AtomicLong pieces, Receiver receiver, Opener opener) throws IOException {
    super(receiver, opener);
    this.pieces = pieces;
  }

  @Override
  Connection newWrapper(Connection connection) {
    return new TearingConnection(connection);
  }

  private final class TearingConnection implements Connection {
    private final Connection whole;
    private final ExecutorService card = Threads.pool("tearing", 1);
    private final List<Piece> flying = new ArrayList<>();
    private CompletableFuture<Void> allSoFar = CompletableFuture.completedFuture(null);

    TearingConnection(Connection whole) {
      this.whole = whole;
    }

    @Override
    public synchronized CompletableFuture<Void> write(Batch batch, Deadline deadline) {
      List<CompletableFuture<Void>> landings = new ArrayList<>();
      for (int i = 0; i < batch.size(); i++) {
        for (int at = 0, length; at < batch.length(i); at += length) {
          // Small pieces at the start, where headers are.
          length = Math.min(batch.length(i) - at, random.nextInt(1, 12 + 2 * at));
          Batch copy = new Batch(batch.local());
          copy.add(
              batch.localOffset(i) + at,
              batch.remote(i),
              (long) batch.remoteOffset(i) + at,
              length);
          Piece piece = new Piece(copy, deadline, new CompletableFuture<>());
          flying.add(piece);
          landings.add(piece.landed());
          card.execute(this::landAny);
        }
      }
      CompletableFuture<Void> done =
          CompletableFuture.allOf(landings.toArray(CompletableFuture[]::new));
      allSoFar = CompletableFuture.allOf(allSoFar, done);
      return done;
    }

    private void landAny() {
      Piece piece;
      synchronized (this) {
        piece = flying.remove(random.nextInt(flying.size()));
      }
      LockSupport.parkNanos(20_000);
      pieces.incrementAndGet();
      try {
        whole.write(piece.copy(), piece.deadline()).join();
        piece.landed().complete(null);
      } catch (CompletionException e) {
        piece.landed().completeExceptionally(e.getCause());
      }
    }

    @Override
    public synchronized CompletableFuture<Void> send(byte[] message, Deadline deadline) {
      allSoFar = allSoFar.thenCompose(landed -> whole.send(message, deadline));
      return allSoFar;
    }

    @Override
    public CompletableFuture<Void> read(Batch batch, Deadline deadline) {
      return whole.read(batch, deadline);
    }

    @Override
    public Optional<ConnectionKeys> keys() {
      return whole.keys();
    }

    @Override
    public boolean isOpen() {
      return whole.isOpen();
    }

    @Override
    public void close() {
      whole.close();
    }
  }
}
