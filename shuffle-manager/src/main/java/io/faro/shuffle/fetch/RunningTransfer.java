package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.transport.BufferPool;
import io.faro.transport.Unsealer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A transfer that has been started, and the buffer that it fills. The task's thread uses it, and a
 * transport's thread completes it.
 */
final class RunningTransfer {
  final OwnerProgress owner;
  final Transfer transfer;
  final Route route;

  /** For a sealed WRITE, it gives the number of the text. */
  final CompletableFuture<Long> done;

  final long startedNanos;
  private BufferPool.@Nullable Buffer buffer;

  RunningTransfer(
      OwnerProgress owner,
      Transfer transfer,
      Route route,
      BufferPool.@Nullable Buffer buffer,
      CompletableFuture<Long> done,
      long startedNanos) {
    this.startedNanos = startedNanos;
    this.owner = owner;
    this.transfer = transfer;
    this.route = route;
    this.buffer = buffer;
    this.done = done;
  }

  /**
   * Copies what has arrived, between its success and {@link #releaseBuffer}. It opens any seals.
   */
  void copyTo(byte[] target, int at) throws IOException {
    ByteBuffer arrived = requireNonNull(buffer).region().memory();
    int bytes = transfer.lengthBytes();
    Unsealer unsealer = route.connection().unsealer().orElse(null);
    if (route instanceof Route.Read read && unsealer != null) {
      new ReadSpans(owner.index(), transfer, read.descriptors())
          .open(unsealer, arrived, target, at);
    } else {
      route.connection().copyArrived(done.join(), arrived, target, at, bytes);
    }
  }

  /** Gives the buffer back once no transfer can touch it. */
  void releaseBuffer() {
    BufferPool.Buffer held = buffer;
    buffer = null;
    if (held != null && route instanceof Route.Write) {
      held.releaseAfterWrite(done);
    } else if (held != null) {
      var unused = done.whenComplete((ignored, failure) -> held.release());
    }
  }
}
