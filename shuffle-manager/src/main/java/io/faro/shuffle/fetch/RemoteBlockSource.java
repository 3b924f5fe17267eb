package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.transport.Transport;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Blocks that come by READ or WRITE, as they are stored. Each transfer is copied to the heap and
 * its buffer given back at once, so a slow task holds up no other, and no late WRITE can change
 * bytes that were verified.
 *
 * <p>A range is verified before any of it reaches the task. Only a range too large to hold is
 * streamed, and a wrong checksum is then a FetchFailed. It runs on the task's thread.
 */
final class RemoteBlockSource implements BlockSource {
  private static final int MAX_HELD_BYTES = 8 << 20;

  /** The heap holds the ranges of this owner up to before the position {@code end}. */
  private record Held(OwnerProgress owner, int end, FetchMetrics.Path path, Transport transport) {}

  private final FetchContext context;
  private final TransferRunner runner;
  private final TransferScheduler scheduler;
  private final RangeVerifier verifier;
  private byte[] heap = new byte[0];
  private @Nullable Held held;

  /** The current range, and the part of the heap that the task has yet to read of it. */
  private int position;

  private int cursor;
  private int blockEnd;

  /** What is still to be fetched of a streamed range. */
  private long streamedLeft;

  /** That rest, from a copy, if its owner has failed. */
  private @Nullable InputStream resumed;

  RemoteBlockSource(FetchContext context, List<OwnerProgress> owners) {
    this.context = context;
    runner = new TransferRunner(context);
    scheduler = new TransferScheduler(context, runner, owners);
    verifier = new RangeVerifier(context.spark().newChecksum());
  }

  /** Keeps transfers going while the task reads other blocks. */
  void prefetch() {
    scheduler.prefetchIfThereIsNews();
  }

  @Override
  public boolean next() {
    verifyRestOfStream();
    while (moveToNextRange()) {
      OwnerProgress owner = owner();
      FetchMetrics.Path path = requireNonNull(held).path();
      if (!verifyFromStart()) {
        if (streamedLeft > 0) {
          throw failChecksum();
        } else if (!context.outcomes.repair(
            owner.blocks(), range(), this::fetchAgainAndVerify, () -> owner.diagnose(range()))) {
          continue;
        }
        path = FetchMetrics.Path.WRITE;
      }
      long bytes = owner.index().dataBytes(position);
      context.outcomes.deliver(owner.blocks(), range(), path, bytes);
      context.metrics.countTransport(requireNonNull(held).transport(), bytes);
      return true;
    }
    return false;
  }

  private boolean moveToNextRange() {
    if (held != null && position + 1 < held.end()) {
      position++;
    } else if (!loadNextTransfer()) {
      return false;
    }
    cursor = blockEnd;
    blockEnd += (int) (owner().index().dataBytes(position) - streamedLeft);
    return true;
  }

  private boolean loadNextTransfer() {
    if (held != null && held.end() == held.owner().blocks().ranges) {
      held.owner().release();
    }
    for (RunningTransfer first = scheduler.next(); first != null; first = scheduler.next()) {
      try {
        load(first);
        return true;
      } catch (IOException e) {
        context.outcomes.giveUp(first.owner, e);
      }
    }
    return false;
  }

  /** Brings a transfer to the heap, with the rest of its range if that is small enough. */
  private void load(RunningTransfer first) throws IOException {
    Transfer transfer = first.transfer;
    long total = Math.max(transfer.lengthBytes(), first.owner.index().dataBytes(transfer.from()));
    int heldBytes = total > MAX_HELD_BYTES ? transfer.lengthBytes() : (int) total;
    if (heap.length < heldBytes) {
      heap = new byte[Math.max(heldBytes, Math.min(2 * heap.length, MAX_HELD_BYTES))];
    }
    Route route = copyIn(first, 0);
    for (int at = transfer.lengthBytes(); at < heldBytes; ) {
      RunningTransfer part = scheduler.nextPartOf(first.owner);
      copyIn(part, at);
      at += part.transfer.lengthBytes();
    }
    if (first.owner.failure().isPresent()) {
      throw first.owner.failure().get(); // Fetching ahead gave it up, and these ranges with it.
    }
    held =
        new Held(
            first.owner,
            transfer.to(),
            route instanceof Route.Read ? FetchMetrics.Path.READ : FetchMetrics.Path.WRITE,
            route.connection().transport());
    position = transfer.from();
    blockEnd = 0;
    streamedLeft = total - heldBytes;
    resumed = null;
  }

  private Route copyIn(RunningTransfer running, int at) throws IOException {
    Route route = runner.collect(running, heap, at, unused -> {});
    scheduler.prefetch();
    return route;
  }

  private boolean verifyFromStart() {
    verifier.startRange();
    return verifier.accept(owner().index(), position, heap, cursor, blockEnd);
  }

  private boolean fetchAgainAndVerify() throws IOException {
    for (int at = cursor; at < blockEnd; ) {
      Transfer part = owner().planner().part(position, at - cursor, blockEnd - cursor);
      runner.fetchByWrite(owner(), part, heap, at);
      at += part.lengthBytes();
    }
    return verifyFromStart();
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    if (cursor == blockEnd) {
      if (streamedLeft == 0) {
        return -1;
      }
      streamNextPart();
    }
    int count = Math.min(length, blockEnd - cursor);
    System.arraycopy(heap, cursor, target, offset, count);
    cursor += count;
    return count;
  }

  private void streamNextPart() {
    try {
      blockEnd = nextPart();
    } catch (IOException e) {
      throw context.outcomes.fail(owner().blocks(), range(), e.toString(), e);
    }
    cursor = 0;
    streamedLeft -= blockEnd;
    if (!verifier.accept(owner().index(), position, heap, 0, blockEnd)) {
      throw failChecksum();
    }
  }

  private int nextPart() throws IOException {
    InputStream copy = resumed;
    if (copy == null) {
      try {
        RunningTransfer part = scheduler.nextPartOf(owner());
        copyIn(part, 0);
        return part.transfer.lengthBytes();
      } catch (IOException e) {
        copy =
            context.resume(
                owner().blocks(), range(), owner().index().dataEnd(position) - streamedLeft, e);
        resumed = copy;
        context.outcomes.giveUp(owner(), e);
      }
    }
    int bytes = (int) Math.min(heap.length, streamedLeft);
    IOUtils.readFully(copy, heap, 0, bytes);
    return bytes;
  }

  /** The decoder has stopped early, but what it used has yet to be verified. */
  private void verifyRestOfStream() {
    while (streamedLeft > 0) {
      streamNextPart();
    }
  }

  @Override
  public RuntimeException fail(Throwable cause) {
    verifyRestOfStream();
    // Without stored checksums the owner sums what is on its disk, damaged or not.
    CorruptionCause diagnosis =
        context.spark().checksumsEnabled() ? CorruptionCause.INTACT : CorruptionCause.UNKNOWN;
    return context.outcomes.fail(owner().blocks(), range(), diagnosis.describe(cause), cause);
  }

  private RuntimeException failChecksum() {
    return context.outcomes.failChecksum(owner().blocks(), range(), owner().diagnose(range()));
  }

  private OwnerProgress owner() {
    return requireNonNull(held).owner();
  }

  private int range() {
    return owner().index().range(position);
  }

  @Override
  public void close() {
    scheduler.close();
    heap = new byte[0];
  }
}
