package io.faro.shuffle.format;

import java.util.Arrays;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/**
 * A column of ints in as few bits as its range needs. It needs a little-endian host, and 8 spare
 * bytes after a column. One instance serves one thread.
 *
 * <p>A column starts with a byte for its width and flags, which is 0 if all values are. Then come
 * an int for the base, a byte for the shift, and the codes. A value is the base plus its shifted
 * code.
 */
final class PackedInts {
  static final int HEADER_BYTES = 6;
  static final int SPARE_BYTES = Long.BYTES;

  private static final int WIDTH = 0x3F;

  /** A bit for each value says whether it differs from the one before. Only those have a code. */
  private static final int RUNS = 0x40;

  /** The code 0 stands for zero, however far away the other values are. Nulls are zeros. */
  private static final int ZEROS = 0x80;

  private static final long BYTES = Platform.BYTE_ARRAY_OFFSET;

  private final int[] changes;

  PackedInts(int mostValues) {
    changes = new int[mostValues];
  }

  static int maxBytes(int count) {
    return HEADER_BYTES + Integer.BYTES * count + SPARE_BYTES;
  }

  /**
   * Overwrites the values, and returns where the column ends. {@code bits} is the OR of them all.
   */
  int write(int[] values, int count, int bits, byte[] target, int at) {
    Objects.checkFromIndexSize(at, maxBytes(count), target.length);
    if (bits == 0) {
      target[at] = 0;
      return at + 1;
    }
    int shift = Integer.numberOfTrailingZeros(bits);
    int least = values[0];
    int most = least;
    int changed = 1;
    for (int i = 1; i < count; i++) {
      least = Math.min(least, values[i]);
      most = Math.max(most, values[i]);
      changed += isNotZero(values[i] ^ values[i - 1]);
    }
    int base = least == 0 ? leastAboveZero(values, count) - (1 << shift) : least;
    int width = Integer.SIZE - Integer.numberOfLeadingZeros((most - base) >>> shift);
    // A constant has no codes, so the flag only tells its first byte from 0.
    int flags = least == 0 || width == 0 ? ZEROS : 0;
    int end = at + HEADER_BYTES;
    int coded = count;
    if (changed * width + count < count * width * 7 / 8) {
      flags |= RUNS;
      coded = dropRepeats(values, count);
      end = pack(changes, count, 1, target, end);
    }
    target[at] = (byte) (flags | width);
    Platform.putInt(target, BYTES + at + 1, base);
    target[at + 1 + Integer.BYTES] = (byte) shift;
    if (width == 0) {
      return end;
    }
    if (least == 0) {
      for (int i = 0; i < coded; i++) {
        values[i] = Math.max(0, values[i] - base) >>> shift;
      }
    } else {
      for (int i = 0; i < coded; i++) {
        values[i] = (values[i] - base) >>> shift;
      }
    }
    return pack(values, coded, width, target, end);
  }

  private static int isNotZero(int value) {
    return (value | -value) >>> 31;
  }

  private static int leastAboveZero(int[] values, int count) {
    int least = Integer.MAX_VALUE;
    for (int i = 0; i < count; i++) {
      least = Math.min(least, (values[i] - 1) & Integer.MAX_VALUE);
    }
    return least + 1;
  }

  private int dropRepeats(int[] values, int count) {
    int kept = 0;
    int last = ~values[0];
    for (int i = 0; i < count; i++) {
      int value = values[i];
      int differs = isNotZero(value ^ last);
      changes[i] = differs;
      values[kept] = value;
      kept += differs;
      last = value;
    }
    return kept;
  }

  private static int pack(int[] codes, int count, int width, byte[] target, int at) {
    long out = BYTES + at;
    long pending = 0;
    int bits = 0;
    for (int i = 0; i < count; i++) {
      pending |= Integer.toUnsignedLong(codes[i]) << bits;
      bits += width;
      Platform.putLong(target, out, pending);
      out += bits >>> 3;
      pending >>>= bits & ~7;
      bits &= 7;
    }
    return at + bytesFor(count, width);
  }

  private static int bytesFor(int count, int width) {
    return (count * width + 7) >>> 3;
  }

  /** Returns where the column ends. */
  int read(byte[] source, int at, int[] values, int count) {
    int width = source[at] & WIDTH;
    if (source[at] == 0) {
      Arrays.fill(values, 0, count, 0);
      return at + 1;
    }
    int shift = source[at + 1 + Integer.BYTES];
    int base = Platform.getInt(source, BYTES + at + 1);
    int end = at + HEADER_BYTES;
    if (width == 0) {
      Arrays.fill(values, 0, count, base);
      return end;
    }
    int coded = count;
    if ((source[at] & RUNS) != 0) {
      end = unpack(source, end, 1, changes, count);
      coded = 0;
      for (int i = 0; i < count; i++) {
        coded += changes[i];
      }
    }
    end = unpack(source, end, width, values, coded);
    if ((source[at] & ZEROS) != 0) {
      for (int i = 0; i < coded; i++) {
        values[i] = (base + (values[i] << shift)) & ((values[i] | -values[i]) >> 31);
      }
    } else {
      for (int i = 0; i < coded; i++) {
        values[i] = base + (values[i] << shift);
      }
    }
    for (int i = count - 1, from = coded - 1; i > from; from -= changes[i--]) {
      values[i] = values[from];
    }
    return end;
  }

  private static int unpack(byte[] source, int at, int width, int[] codes, int count) {
    Objects.checkFromIndexSize(at, bytesFor(count, width) + SPARE_BYTES, source.length);
    long mask = (1L << width) - 1;
    for (int i = 0, bit = 0; i < count; i++, bit += width) {
      codes[i] = (int) (Platform.getLong(source, BYTES + at + (bit >>> 3)) >>> (bit & 7) & mask);
    }
    return at + bytesFor(count, width);
  }
}
