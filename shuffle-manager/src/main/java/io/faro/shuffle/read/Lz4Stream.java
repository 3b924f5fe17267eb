package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.shuffle.format.Lz4Frames;
import java.io.EOFException;
import java.io.IOException;

/**
 * Decodes {@link Lz4Frames} with no set-up for each block, straight into the caller's array when a
 * frame fits there. A frame never spans blocks, so damage is always blamed on the right one.
 */
final class Lz4Stream extends ArrayInputStream {
  private static final int INPUT_BYTES = 64 << 10;

  private final BlockSource blocks;
  private final boolean joined;
  private byte[] input = new byte[INPUT_BYTES];
  private int inputAt;
  private int inputEnd;
  private byte[] output = new byte[0];
  private int outputAt;
  private int outputEnd;
  private boolean ended;

  /** Starts at the current block. With {@code joined} it goes on through all that follow. */
  Lz4Stream(BlockSource blocks, boolean joined) {
    this.blocks = blocks;
    this.joined = joined;
  }

  /** Starts again at the block that is current now. */
  Lz4Stream restart() {
    inputAt = 0;
    inputEnd = 0;
    outputAt = outputEnd;
    ended = false;
    return this;
  }

  @Override
  int readSome(byte[] target, int offset, int length) {
    try {
      while (outputAt == outputEnd) {
        if (!findFrame()) {
          return -1;
        }
        int frameAt = inputAt;
        int original = Lz4Frames.originalBytes(input, frameAt);
        inputAt += Lz4Frames.frameBytes(input, frameAt);
        if (original > length) {
          output =
              output.length < original ? new byte[Math.max(original, 2 * output.length)] : output;
          Lz4Frames.decode(input, frameAt, output, 0);
          outputAt = 0;
          outputEnd = original;
        } else if (original > 0) {
          Lz4Frames.decode(input, frameAt, target, offset);
          return original;
        }
      }
    } catch (IOException e) {
      throw blocks.fail(e);
    }
    int count = Math.min(length, outputEnd - outputAt);
    System.arraycopy(output, outputAt, target, offset, count);
    outputAt += count;
    return count;
  }

  /** Whether a whole frame is now at {@code inputAt}. */
  private boolean findFrame() throws IOException {
    while (!ended) {
      if (fill(Lz4Frames.HEADER_BYTES) && fill(Lz4Frames.frameBytes(input, inputAt))) {
        return true;
      } else if (inputAt < inputEnd) {
        throw new EOFException("A block ends in the middle of an LZ4 frame");
      }
      ended = !joined || !blocks.next();
    }
    return false;
  }

  private boolean fill(int wanted) {
    if (inputEnd - inputAt < wanted) {
      byte[] roomy = input.length < wanted ? new byte[wanted + INPUT_BYTES] : input;
      System.arraycopy(input, inputAt, roomy, 0, inputEnd - inputAt);
      input = roomy;
      inputEnd -= inputAt;
      inputAt = 0;
      while (inputEnd < wanted) {
        // Reading little past the frame leaves little to move next time.
        int count = blocks.read(input, inputEnd, Math.min(input.length, wanted + 4096) - inputEnd);
        if (count < 0) {
          return false;
        }
        inputEnd += count;
      }
    }
    return true;
  }
}
