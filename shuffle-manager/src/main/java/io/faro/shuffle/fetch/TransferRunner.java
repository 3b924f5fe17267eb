package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.TransferWindow;
import io.faro.shuffle.protocol.IndexEntry;
import io.faro.shuffle.protocol.Message;
import io.faro.transport.Batch;
import io.faro.transport.BufferPool;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Moves transfers through pooled buffers, by READ or by WRITE. It runs on the task's thread. */
final class TransferRunner {
  /** Looks at a transfer's bytes once they are on the heap. Throwing rejects them. */
  interface Check {
    void accept(Route route) throws IOException;
  }

  private final FetchContext context;
  private final RingBuilder ring;

  TransferRunner(FetchContext context) {
    this.context = context;
    ring = new RingBuilder(context.counters);
  }

  /**
   * Starts a transfer that can wait, unless the pool has no buffer to spare. {@link #flush} must
   * follow.
   */
  Optional<RunningTransfer> tryStart(OwnerProgress owner, Transfer transfer, Route route) {
    return Optional.ofNullable(
            context.resources.buffers().tryAcquire(route.connection().transport()))
        .map(buffer -> post(owner, transfer, route, buffer));
  }

  /** Asks for the WRITEs that have been gathered. */
  void flush() {
    ring.send();
  }

  /** Starts a transfer that the caller collects next. A failure shows when it does. */
  RunningTransfer start(OwnerProgress owner, Transfer transfer, Route route) {
    try {
      return post(
          owner, transfer, route, context.waits.awaitBuffer(route.connection().transport()));
    } catch (IOException e) {
      return new RunningTransfer(
          owner,
          transfer,
          route,
          null,
          CompletableFuture.failedFuture(e),
          context.resources.clock().nanos());
    } finally {
      flush();
    }
  }

  private RunningTransfer post(
      OwnerProgress owner, Transfer transfer, Route route, BufferPool.Buffer buffer) {
    long startedNanos = context.resources.clock().nanos();
    TransferWindow window = owner.peer().window();
    long deliveredBytes = window.deliveredBytes();
    CompletableFuture<Long> done;
    try {
      done =
          route instanceof Route.Read read
              ? read(
                  new ReadSpans(owner.index(), transfer, read.descriptors()).batch(buffer.region()),
                  route)
              : ring.add(route.connection(), packRequest(owner, transfer, buffer.region()));
    } catch (IndexOutOfBoundsException e) {
      done =
          CompletableFuture.failedFuture(
              new IOException("A block lies outside its owner's region", e));
    }
    if (!(transfer instanceof Transfer.Index)) {
      FetchClock clock = context.resources.clock();
      done =
          done.thenApply(
              number -> {
                window.onDelivered(
                    transfer.lengthBytes(), deliveredBytes, clock.nanos() - startedNanos);
                return number;
              });
    }
    return new RunningTransfer(owner, transfer, route, buffer, done, startedNanos);
  }

  private CompletableFuture<Long> read(Batch batch, Route route) {
    context.counters.add(Counter.ROUND_TRIPS, 1);
    context.counters.add(Counter.WORK_REQUESTS, batch.size());
    return route
        .connection()
        .read(batch, Deadline.afterMs(context.resources.settings().timeoutMs()))
        .thenApply(ignored -> 0L);
  }

  private static Message.Pack packRequest(OwnerProgress owner, Transfer transfer, Region target) {
    boolean ofIndex = transfer instanceof Transfer.Index;
    int unit = ofIndex ? IndexEntry.BYTES : 1;
    int spans = transfer.to() - transfer.from();
    Message.Pack request =
        new Message.Pack(
            owner.blocks().shuffleId,
            ofIndex,
            target.remote(),
            new long[spans],
            new long[spans],
            new int[spans]);
    RangeIndex index = owner.index();
    for (int i = 0, position = transfer.from(); i < spans; i++, position++) {
      request.mapIds()[i] = owner.blocks().mapIds[index.range(position)];
      request.starts()[i] = index.spanOffset(transfer, position) / unit;
      request.lengths()[i] = index.spanBytes(transfer, position) / unit;
    }
    return request;
  }

  /** Waits for a transfer and copies its bytes. Returns the route by which they came. */
  Route collect(RunningTransfer running, byte[] target, int at, Check check) throws IOException {
    return context.outcomes.withOneRetry(
        () -> checked(finish(running, target, at), check),
        () -> checked(fetchByWrite(running.owner, running.transfer, target, at), check));
  }

  private static Route checked(Route route, Check check) throws IOException {
    check.accept(route);
    return route;
  }

  /**
   * A WRITE needs no descriptor and so cannot be stale. It takes a new connection if the old one
   * has failed.
   */
  Route fetchByWrite(OwnerProgress owner, Transfer transfer, byte[] target, int at)
      throws IOException {
    Route route = null;
    int filled = at;
    for (Transfer part :
        TransferPlanner.splitForWrite(
            transfer, position -> owner.index().spanBytes(transfer, position))) {
      int partAt = filled;
      route =
          context.waits.untilConnectionFits(
              () -> {
                Route write = new Route.Write(context.waits.await(owner.lookUp()).connection());
                return finish(start(owner, part, write), target, partAt);
              });
      filled += part.lengthBytes();
    }
    return requireNonNull(route);
  }

  private Route finish(RunningTransfer running, byte[] target, int at) throws IOException {
    try {
      context.waits.await(running.done);
      context.metrics.countTransfer(context.resources.clock().nanos() - running.startedNanos);
      running.copyTo(target, at);
      return running.route;
    } finally {
      running.releaseBuffer();
    }
  }
}
