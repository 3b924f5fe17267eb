package io.faro.sql.rows;

import java.util.Objects;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that start at a word of an array, on a little-endian machine. What follows them in their
 * last word may be anything.
 */
public final class Words {
  private static final int FEW = 6;

  private Words() {}

  public static int needed(int bytes) {
    return (bytes + Long.BYTES - 1) >>> 3;
  }

  /** For Spark's {@code Platform}. */
  public static long offset(int word) {
    return Platform.LONG_ARRAY_OFFSET + (long) Long.BYTES * word;
  }

  /** Fills the last word with zeros. */
  public static void copyBytes(long[] from, int at, long[] to, int place, int bytes) {
    int count = needed(bytes);
    if (count > 0) {
      System.arraycopy(from, at, to, place, count);
      to[place + count - 1] &= -1L >>> (-Byte.SIZE * bytes);
    }
  }

  /** The same from any memory, of which it reads no byte too many. The caller has made room. */
  static void copyBytes(@Nullable Object base, long offset, long[] to, int place, int bytes) {
    int whole = bytes >>> 3;
    int rest = bytes & 7;
    if (whole > FEW) {
      Objects.checkFromIndexSize(place, whole, to.length);
      Platform.copyMemory(base, offset, to, offset(place), (long) Long.BYTES * whole);
    } else {
      for (int i = 0; i < whole; i++) {
        to[place + i] = Platform.getLong(base, offset + (long) Long.BYTES * i);
      }
    }
    if (rest > 0) {
      long last = 0;
      if (whole > 0) {
        last = Platform.getLong(base, offset + bytes - Long.BYTES) >>> (-Byte.SIZE * rest);
      } else {
        for (int i = 0; i < rest; i++) {
          last |= (Platform.getByte(base, offset + i) & 0xffL) << (Byte.SIZE * i);
        }
      }
      to[place + whole] = last;
    }
  }

  /** In the order of the unsigned bytes. */
  public static int compare(
      long[] left, int leftAt, int leftBytes, long[] right, int rightAt, int rightBytes) {
    int common = Math.min(leftBytes, rightBytes);
    for (int i = 0; i < needed(common); i++) {
      long a = left[leftAt + i];
      long b = right[rightAt + i];
      if (a != b) {
        int shift = Long.numberOfTrailingZeros(a ^ b) & -Byte.SIZE;
        if (Long.BYTES * i + shift / Byte.SIZE < common) {
          return (int) (a >>> shift & 0xff) - (int) (b >>> shift & 0xff);
        }
      }
    }
    return leftBytes - rightBytes;
  }

  /** The upper half of a wide decimal's unscaled value. */
  public static long high(long[] words, int at, int bytes) {
    long first = Long.reverseBytes(words[at]);
    return bytes <= Long.BYTES ? first >> 63 : first >> (-Byte.SIZE * bytes);
  }

  /** Its lower half. */
  public static long low(long[] words, int at, int bytes) {
    long first = Long.reverseBytes(words[at]);
    if (bytes <= Long.BYTES) {
      return first >> (-Byte.SIZE * bytes);
    }
    long second = Long.reverseBytes(words[at + 1]);
    return bytes == 2 * Long.BYTES
        ? second
        : first << (Byte.SIZE * bytes) | second >>> (-Byte.SIZE * bytes);
  }

  /** Writes a wide decimal's two words, and returns how many of their bytes count. */
  static int putWide(long high, long low, long[] to, int place) {
    long sign = high >> 63;
    int signBits =
        high == sign
            ? Long.SIZE + Long.numberOfLeadingZeros(low ^ sign)
            : Long.numberOfLeadingZeros(high ^ sign);
    int bytes = (2 * Long.SIZE - signBits) / Byte.SIZE + 1;
    int shift = -Byte.SIZE * bytes;
    if (bytes <= Long.BYTES) {
      to[place] = Long.reverseBytes(low << shift);
      to[place + 1] = 0;
    } else {
      to[place] =
          Long.reverseBytes(bytes == 2 * Long.BYTES ? high : high << shift | low >>> -shift);
      to[place + 1] = Long.reverseBytes(low << shift);
    }
    return bytes;
  }
}
