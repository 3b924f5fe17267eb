package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.conf.Mode;
import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.metrics.Counter;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Blocks that come by READ or WRITE. Each piece is copied to the heap and its buffer given back at
 * once, so a slow task holds up no other, and no late WRITE can change bytes that were verified.
 *
 * <p>A range is verified before any of it reaches the task, and fetched again if it is wrong. Only
 * a range too large to hold is streamed, and a wrong checksum is then a FetchFailed.
 */
final class RemoteBlocks implements Blocks, AutoCloseable {
  private static final int MAX_HELD_BYTES = 8 << 20;
  private static final String WRONG_CHECKSUM = "The block has a wrong checksum";

  private final FetchTask task;
  private final PieceMover mover;
  private final FetchPipeline pipeline;
  private final RangeVerifier verifier;
  private byte[] heap = new byte[0];

  /** The first piece of what the heap holds, or null before the first. */
  private @Nullable Piece loaded;

  private int position;
  private int cursor;
  private int blockEnd;

  /** What is still to be fetched of a streamed range. */
  private long streamedLeft;

  RemoteBlocks(FetchTask task, List<OwnerFetch> owners) {
    this.task = task;
    mover = new PieceMover(task);
    pipeline = new FetchPipeline(task, mover, owners);
    verifier = new RangeVerifier(task.sources.settings().spark().newChecksum());
  }

  void runAhead() {
    pipeline.runAheadIfStirred();
  }

  @Override
  public boolean next() {
    verifyRestOfStream();
    while (true) {
      if (loaded != null && position + 1 < loaded.to) {
        position++;
      } else if (!load()) {
        return false;
      }
      Piece piece = requireNonNull(loaded);
      OwnerFetch owner = piece.owner;
      long length = owner.length(position);
      cursor = blockEnd;
      blockEnd += (int) (length - streamedLeft);
      boolean byRead = piece.view != null;
      verifier.startRange();
      if (!verifier.accept(owner, position, heap, cursor, blockEnd)) {
        if (streamedLeft > 0) {
          throw wrongChecksum();
        } else if (!fetchAgain(owner)) {
          continue;
        }
        byRead = false;
      }
      task.countRemote(owner.blocks, owner.range(position), length, byRead);
      return true;
    }
  }

  /** Brings the next piece to the heap, with the rest of its range if that is small enough. */
  private boolean load() {
    if (loaded != null && loaded.owner.taken == loaded.owner.blocks.ranges) {
      loaded.owner.release();
    }
    for (Piece first = pipeline.next(); first != null; first = pipeline.next()) {
      OwnerFetch owner = first.owner;
      long total = Math.max(first.lengthBytes, owner.length(first.from));
      int held = total > MAX_HELD_BYTES ? first.lengthBytes : (int) total;
      if (heap.length < held) {
        heap = new byte[Math.max(held, Math.min(2 * heap.length, MAX_HELD_BYTES))];
      }
      try {
        copyIn(first, 0);
        for (int at = first.lengthBytes; at < held; ) {
          at += copyIn(nextPieceOf(owner), at);
        }
      } catch (IOException e) {
        owner.abandon(e);
        continue;
      }
      if (owner.failure() == null) {
        owner.taken = first.to;
        loaded = first;
        position = first.from;
        blockEnd = 0;
        streamedLeft = total - held;
        return true;
      }
    }
    return false;
  }

  private Piece nextPieceOf(OwnerFetch owner) throws IOException {
    Piece piece = pipeline.nextOf(owner);
    if (piece == null) {
      throw requireNonNull(owner.failure());
    }
    return piece;
  }

  private int copyIn(Piece piece, int at) throws IOException {
    mover.collect(piece, (ignored, bytes) -> bytes.get(0, heap, at, piece.lengthBytes));
    pipeline.runAhead();
    return piece.lengthBytes;
  }

  /** Fetches the current range into its place again. If that does not mend it, TCP gets it. */
  private boolean fetchAgain(OwnerFetch owner) {
    try {
      for (int at = cursor; at < blockEnd; ) {
        int partAt = at;
        Piece part = owner.part(position, at - cursor);
        mover.fetchAgain(part, (ignored, bytes) -> bytes.get(0, heap, partAt, part.lengthBytes));
        at += part.lengthBytes;
      }
    } catch (IOException e) {
      task.fallBack(owner.blocks, owner.range(position), Counter.TRANSFER_FAILED, e);
      return false;
    }
    verifier.startRange();
    if (verifier.accept(owner, position, heap, cursor, blockEnd)) {
      return true;
    }
    Settings settings = task.sources.settings();
    if (!settings.spark().codecFindsDamage() || settings.mode() == Mode.REQUIRED) {
      throw wrongChecksum();
    }
    task.fallBack(
        owner.blocks, owner.range(position), Counter.BAD_CHECKSUM, new IOException(WRONG_CHECKSUM));
    return false;
  }

  private void streamNextPiece() {
    OwnerFetch owner = requireNonNull(loaded).owner;
    try {
      blockEnd = copyIn(nextPieceOf(owner), 0);
    } catch (IOException e) {
      throw fetchFailed(e.toString(), e);
    }
    cursor = 0;
    streamedLeft -= blockEnd;
    if (!verifier.accept(owner, position, heap, 0, blockEnd)) {
      throw wrongChecksum();
    }
  }

  private RuntimeException wrongChecksum() {
    IOException cause = new IOException(WRONG_CHECKSUM);
    return fetchFailed(requireNonNull(loaded).owner.diagnose(position).describe(cause), cause);
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    if (cursor == blockEnd) {
      if (streamedLeft == 0) {
        return -1;
      }
      streamNextPiece();
    }
    int count = Math.min(length, blockEnd - cursor);
    System.arraycopy(heap, cursor, target, offset, count);
    cursor += count;
    return count;
  }

  @Override
  public RuntimeException fail(Throwable cause) {
    verifyRestOfStream();
    // Without stored checksums the owner sums what is on its disk, damaged or not.
    boolean stored = task.sources.settings().spark().checksumsEnabled();
    return fetchFailed((stored ? Diagnosis.INTACT : Diagnosis.UNKNOWN).describe(cause), cause);
  }

  private RuntimeException fetchFailed(String why, Throwable cause) {
    OwnerFetch owner = requireNonNull(loaded).owner;
    return owner.blocks.fetchFailed(owner.range(position), why, cause);
  }

  /** The decoder has stopped early, but what it used has yet to be verified. */
  private void verifyRestOfStream() {
    while (streamedLeft > 0) {
      streamNextPiece();
    }
  }

  @Override
  public void close() {
    pipeline.close();
    heap = new byte[0];
  }
}
