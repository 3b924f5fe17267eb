package io.faro.shuffle.format;

import java.nio.ByteOrder;

/**
 * Makes {@link Frames}. It tries columns and plain LZ4 on one frame, and keeps the winner for the
 * next few of its kind. One instance serves one task.
 */
public final class FrameCompressor {
  private static final int FRAMES_BETWEEN_TRIALS = 31;

  private final int rowWords;
  private final RowColumns columns = new RowColumns();
  private byte[] encoded = {};
  private boolean columnsWin;
  private int framesToTrial;

  /** What plain LZ4 left of the last frame on trial. */
  private double lz4Share;

  private double columnsShare;
  private int sparksBytes;

  /** {@code rowWords} is that of the {@link RecordFormat}. */
  public FrameCompressor(int rowWords) {
    this.rowWords = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? rowWords : 0;
  }

  /**
   * Writes a frame and returns its size. {@code head} says how many of its bytes belong to a record
   * that began earlier.
   */
  public int compress(byte[] source, int from, int length, int head, byte[] target, int at) {
    int storedAt = at + Frames.HEADER_BYTES;
    int inColumns =
        rowWords > 0 && (framesToTrial <= 0 || columnsWin)
            ? inColumns(source, from, length, head)
            : -1;
    int inLz4 = (int) (lz4Share * length);
    if (--framesToTrial < 0
        || inColumns < 0
        || inColumns >= inLz4
        || isOfAnotherKind(inColumns, length)) {
      inLz4 = Math.min(length, Frames.compress(source, from, length, target, storedAt));
      if (inColumns >= 0) {
        lz4Share = (double) inLz4 / length;
        columnsShare = (double) inColumns / length;
        columnsWin = inColumns < inLz4;
        framesToTrial = FRAMES_BETWEEN_TRIALS;
      }
    }
    sparksBytes = SparksFrames.HEADER_BYTES + inLz4;
    if (inColumns >= 0 && inColumns < inLz4) {
      System.arraycopy(encoded, 0, target, storedAt, inColumns);
      return Frames.finish(Frames.COLUMNS, length, inColumns, target, at);
    } else if (inLz4 == length) {
      System.arraycopy(source, from, target, storedAt, length);
    }
    return Frames.finish(inLz4 == length ? Frames.RAW : Frames.LZ4, length, inLz4, target, at);
  }

  /** A partition with one hot key compresses far better than its neighbours. */
  private boolean isOfAnotherKind(int inColumns, int length) {
    double expected = columnsShare * length;
    return inColumns > 2 * expected || inColumns < expected / 2;
  }

  private int inColumns(byte[] source, int from, int length, int head) {
    if (encoded.length < RowColumns.maxBytes(length)) {
      encoded = new byte[Math.max(RowColumns.maxBytes(length), 2 * encoded.length)];
    }
    return columns.encode(source, from, length, head, rowWords, encoded, 0);
  }

  /** About how large Spark would have made the last frame. */
  public int sparksBytes() {
    return sparksBytes;
  }
}
