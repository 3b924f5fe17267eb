package io.faro.shuffle.format;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.BooleanSupplier;

/**
 * Decodes {@link Frames} and {@link SparksFrames}, straight into the caller's array when a frame
 * fits there. It keeps its buffers from one block to the next.
 */
public final class FrameStream extends ArrayInputStream {
  private static final int INPUT_BYTES = 64 << 10;

  private final RowColumns columns = new RowColumns();
  private InputStream stored = InputStream.nullInputStream();
  private BooleanSupplier nextBlock = () -> false;
  private byte[] input = {};
  private int inputAt;
  private int inputEnd;
  private byte[] output = {};
  private int outputAt;
  private int outputEnd;
  private boolean ended;

  /**
   * Starts again. At the end of a block {@code nextBlock} may give the stream another. A frame
   * never spans blocks, so damage is always blamed on the right one.
   */
  public FrameStream open(InputStream stored, BooleanSupplier nextBlock) {
    this.stored = stored;
    this.nextBlock = nextBlock;
    inputAt = 0;
    inputEnd = 0;
    outputAt = outputEnd;
    ended = false;
    return this;
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) throws IOException {
    while (outputAt == outputEnd) {
      int frameBytes = findFrame();
      if (frameBytes < 0) {
        return -1;
      }
      int frameAt = inputAt;
      int original =
          isSparks(frameAt)
              ? SparksFrames.originalBytes(input, frameAt)
              : Frames.originalBytes(input, frameAt);
      inputAt += frameBytes;
      if (original > length) {
        output =
            output.length < original ? new byte[Math.max(original, 2 * output.length)] : output;
        decode(frameAt, output, 0, original);
        outputAt = 0;
        outputEnd = original;
      } else if (original > 0) {
        decode(frameAt, target, offset, original);
        return original;
      }
    }
    int count = Math.min(length, outputEnd - outputAt);
    System.arraycopy(output, outputAt, target, offset, count);
    outputAt += count;
    return count;
  }

  private boolean isSparks(int frameAt) {
    return SparksFrames.startsWith(input[frameAt]);
  }

  private void decode(int frameAt, byte[] target, int to, int original) throws IOException {
    if (isSparks(frameAt)) {
      SparksFrames.decode(input, frameAt, target, to);
      return;
    }
    Frames.verify(input, frameAt);
    int at = frameAt + Frames.HEADER_BYTES;
    int size = Frames.storedBytes(input, frameAt);
    switch (input[frameAt]) {
      case Frames.RAW -> System.arraycopy(input, at, target, to, original);
      case Frames.LZ4 -> Frames.decompress(input, at, size, target, to, original);
      case Frames.COLUMNS -> columns.decode(input, at, size, target, to, original);
      default -> throw new IOException("A frame has a damaged header");
    }
  }

  /** The size of the whole frame that is now at {@code inputAt}, or -1 at the end. */
  private int findFrame() throws IOException {
    while (!ended && !fill(1)) {
      ended = !nextBlock.getAsBoolean();
    }
    if (ended) {
      return -1;
    }
    boolean isSparks = isSparks(inputAt);
    need(isSparks ? SparksFrames.HEADER_BYTES : Frames.HEADER_BYTES);
    int frameBytes =
        isSparks
            ? SparksFrames.frameBytes(input, inputAt)
            : Frames.HEADER_BYTES + Frames.storedBytes(input, inputAt);
    need(frameBytes);
    return frameBytes;
  }

  private void need(int bytes) throws IOException {
    if (!fill(bytes)) {
      throw new EOFException("A block ends in the middle of a frame");
    }
  }

  private boolean fill(int wanted) throws IOException {
    if (inputEnd - inputAt < wanted) {
      byte[] roomy =
          input.length - PackedInts.SPARE_BYTES < wanted ? new byte[wanted + INPUT_BYTES] : input;
      System.arraycopy(input, inputAt, roomy, 0, inputEnd - inputAt);
      input = roomy;
      inputEnd -= inputAt;
      inputAt = 0;
      // Reading little past the frame leaves little to move next time.
      int limit = Math.min(input.length - PackedInts.SPARE_BYTES, wanted + 4096);
      while (inputEnd < wanted) {
        int count = stored.read(input, inputEnd, limit - inputEnd);
        if (count < 0) {
          return false;
        }
        inputEnd += count;
      }
    }
    return true;
  }

  @Override
  public void close() throws IOException {
    stored.close();
  }
}
