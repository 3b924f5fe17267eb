package io.faro.shuffle.format;

import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/**
 * An LZ4 block compressor for records of one size. It never searches: a byte matches if it equals
 * the one a record earlier, which is true of null bits, lengths and the upper bytes of most
 * numbers. Any input gives a valid block. It needs a little-endian host. One instance serves one
 * thread.
 */
final class StridedLz4 {
  private static final int MAX_LENGTH = 64 << 10;
  private static final int MIN_MATCH = 4;
  private static final int NIBBLE = 15;

  /** The format wants no match to start in a block's last 12 bytes. */
  private static final int LITERAL_TAIL = 12;

  private static final long LOW_SEVEN_BITS = 0x7F7F7F7F7F7F7F7FL;

  /** Moves the top bit of each byte into the top byte. */
  private static final long GATHER = 0x0002040810204081L;

  private static final long BASE = Platform.BYTE_ARRAY_OFFSET;

  /** A bit for each byte that equals the one a stride earlier, and then a word of zeros. */
  private long[] equal = new long[0];

  /** Where matches start and end, in turns. */
  private char[] edges = new char[0];

  /**
   * Returns the block's size. {@code length} is at most 64 KiB, and {@code target} has the room
   * that any LZ4 compressor needs.
   */
  int compress(byte[] source, int from, int length, int stride, byte[] target, int at) {
    // Bounds are checked here once, and not at each access, which is much slower.
    Objects.checkIndex(length, MAX_LENGTH + 1);
    Objects.checkFromIndexSize(from, length, source.length);
    Objects.checkFromIndexSize(at, length + length / 255 + 16, target.length);
    int words = stride < 1 || stride > length ? 0 : (length - stride - LITERAL_TAIL) / 8;
    int edgeCount = words > 0 ? findEdges(compare(source, from, stride, words)) : 0;
    return emit(source, from, length, stride, edgeCount, target, at);
  }

  private int emit(
      byte[] source, int from, int length, int stride, int edgeCount, byte[] target, int at) {
    char[] edges = this.edges;
    int out = at;
    int anchor = from;
    for (int i = 0; i < edgeCount; i += 2) {
      int start = from + stride + edges[i];
      int literals = start - anchor;
      int extra = edges[i + 1] - edges[i] - MIN_MATCH;
      int token = out;
      if (literals < NIBBLE) {
        // Copying too much is faster than counting, and the literal tail leaves room for it.
        Platform.putLong(target, BASE + out + 1, Platform.getLong(source, BASE + anchor));
        Platform.putLong(target, BASE + out + 9, Platform.getLong(source, BASE + anchor + 8));
        out += 1 + literals;
      } else {
        out = putLiterals(source, anchor, literals, target, out + 1);
      }
      target[token] = (byte) (Math.min(literals, NIBBLE) << 4 | Math.min(extra, NIBBLE));
      Platform.putShort(target, BASE + out, (short) stride);
      out = extra < NIBBLE ? out + 2 : putCount(extra, target, out + 2);
      anchor = start + MIN_MATCH + extra;
    }
    int tail = from + length - anchor;
    target[out] = (byte) (Math.min(tail, NIBBLE) << 4);
    return putLiterals(source, anchor, tail, target, out + 1) - at;
  }

  /** Fills {@link #equal} for so many words of 8 bytes, and returns the number of its masks. */
  private int compare(byte[] source, int from, int stride, int words) {
    int masks = words / 8 + 1;
    if (equal.length <= masks) {
      equal = new long[2 * masks];
      edges = new char[2 * masks * (2 * Long.SIZE / (MIN_MATCH + 1) + 2)];
    }
    int at = from;
    for (int mask = 0; mask < masks - 1; mask++, at += Long.SIZE) {
      equal[mask] =
          equalBytes(source, at, stride)
              | equalBytes(source, at + 8, stride) << 8
              | equalBytes(source, at + 16, stride) << 16
              | equalBytes(source, at + 24, stride) << 24
              | equalBytes(source, at + 32, stride) << 32
              | equalBytes(source, at + 40, stride) << 40
              | equalBytes(source, at + 48, stride) << 48
              | equalBytes(source, at + 56, stride) << 56;
    }
    long last = 0;
    for (int bit = 0; bit < 8 * (words % 8); bit += 8) {
      last |= equalBytes(source, at + bit, stride) << bit;
    }
    equal[masks - 1] = last;
    equal[masks] = 0;
    return masks;
  }

  private static long equalBytes(byte[] source, int at, int stride) {
    long difference =
        Platform.getLong(source, BASE + at) ^ Platform.getLong(source, BASE + at + stride);
    long zeros = ~(((difference & LOW_SEVEN_BITS) + LOW_SEVEN_BITS) | difference | LOW_SEVEN_BITS);
    return (zeros * GATHER) >>> 56;
  }

  /** Finds runs of four or more equal bytes. The last mask is never full, so all of them end. */
  private int findEdges(int masks) {
    int count = 0;
    long earlierFours = 0;
    long earlierRuns = 0;
    for (int mask = 0; mask < masks; mask++) {
      long own = equal[mask];
      long next = equal[mask + 1];
      long fours =
          own & (own >>> 1 | next << 63) & (own >>> 2 | next << 62) & (own >>> 3 | next << 61);
      long runs =
          fours
              | (fours << 1 | earlierFours >>> 63)
              | (fours << 2 | earlierFours >>> 62)
              | (fours << 3 | earlierFours >>> 61);
      for (long left = runs ^ (runs << 1 | earlierRuns >>> 63); left != 0; left &= left - 1) {
        edges[count++] = (char) (mask * Long.SIZE + Long.numberOfTrailingZeros(left));
      }
      earlierFours = fours;
      earlierRuns = runs;
    }
    return count;
  }

  private static int putLiterals(byte[] source, int from, int count, byte[] target, int at) {
    int out = count < NIBBLE ? at : putCount(count, target, at);
    System.arraycopy(source, from, target, out, count);
    return out + count;
  }

  /** Writes what a token's nibble cannot hold. */
  private static int putCount(int count, byte[] target, int at) {
    int out = at;
    int left = count - NIBBLE;
    for (; left >= 0xFF; left -= 0xFF) {
      target[out++] = (byte) 0xFF;
    }
    target[out] = (byte) left;
    return out + 1;
  }
}
