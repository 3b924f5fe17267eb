package io.faro.shuffle.format;

import java.io.IOException;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/**
 * Turns a stretch of {@link RowFormat} into columns and back, byte for byte and without knowing any
 * type. One instance serves one thread.
 *
 * <p>Three unsigned shorts give the bytes before the first whole row, the number of whole rows, and
 * the fixed words of each. {@link PackedInts} follow for the rows' lengths and for each half of
 * each word. All other bytes come last, in their order, as one LZ4 block. Most of those are
 * strings.
 */
final class RowColumns {
  /** With fewer rows, the columns' headers outweigh what they save. */
  private static final int LEAST_ROWS = 8;

  private static final int HEADER_BYTES = 3 * Character.BYTES;
  private static final long BYTES = Platform.BYTE_ARRAY_OFFSET;

  private int[] starts = {};
  private int[] lengths = {};
  private int[] low = {};
  private int[] high = {};
  private PackedInts packed = new PackedInts(0);
  private byte[] rest = {};

  /**
   * The room that encoding needs. Of at least 8 rows, a column grows by no more than its header.
   */
  static int maxBytes(int length) {
    return HEADER_BYTES + PackedInts.maxBytes(0) + Frames.maxBlockBytes(length) + length / 4;
  }

  private void reserve(int rows, int bytes) {
    if (starts.length < rows) {
      int capacity = Math.max(rows, 2 * starts.length);
      starts = new int[capacity];
      lengths = new int[capacity];
      low = new int[capacity];
      high = new int[capacity];
      packed = new PackedInts(capacity);
    }
    if (rest.length < bytes) {
      rest = new byte[Math.max(bytes, 2 * rest.length)];
    }
  }

  /** Returns the encoded size, or -1 if there are too few whole rows. Any {@code head} is safe. */
  int encode(byte[] source, int from, int length, int head, int words, byte[] target, int at) {
    Objects.checkFromIndexSize(from, length, source.length);
    int fixed = Long.BYTES * words;
    reserve(length / (Integer.BYTES + fixed), length);
    int rows = head < length ? findRows(source, from + head, from + length, fixed) : 0;
    if (rows < LEAST_ROWS) {
      return -1;
    }
    int restBytes = gatherRest(source, from, length, head, fixed, rows);
    Frames.SHORTS.set(target, at, (char) head);
    Frames.SHORTS.set(target, at + 2, (char) rows);
    Frames.SHORTS.set(target, at + 4, (char) words);
    int end = packed.write(lengths, rows, or(lengths, rows), target, at + HEADER_BYTES);
    for (int word = 0; word < words; word++) {
      long bits = split(source, Long.BYTES * word, rows);
      end = packed.write(low, rows, (int) bits, target, end);
      end = packed.write(high, rows, (int) (bits >>> Integer.SIZE), target, end);
    }
    return end - at + (restBytes == 0 ? 0 : Frames.compress(rest, 0, restBytes, target, end));
  }

  private int findRows(byte[] source, int from, int end, int fixed) {
    int rows = 0;
    for (int start = from + Integer.BYTES; start <= end; rows++) {
      int length = Integer.reverseBytes(Platform.getInt(source, BYTES + start - Integer.BYTES));
      if (length < fixed || length > end - start) {
        break;
      }
      starts[rows] = start;
      lengths[rows] = length - fixed;
      start += length + Integer.BYTES;
    }
    return rows;
  }

  private static int or(int[] values, int count) {
    int bits = 0;
    for (int i = 0; i < count; i++) {
      bits |= values[i];
    }
    return bits;
  }

  private int gatherRest(byte[] source, int from, int length, int head, int fixed, int rows) {
    System.arraycopy(source, from, rest, 0, head);
    int size = head;
    for (int row = 0; row < rows; row++) {
      if (lengths[row] > 0) {
        System.arraycopy(source, starts[row] + fixed, rest, size, lengths[row]);
        size += lengths[row];
      }
    }
    int last = starts[rows - 1] + fixed + lengths[rows - 1];
    System.arraycopy(source, last, rest, size, from + length - last);
    return size + from + length - last;
  }

  /** Fills the halves from one word of each row, and returns the OR of those words. */
  private long split(byte[] source, int offset, int rows) {
    int[] starts = this.starts;
    int[] low = this.low;
    int[] high = this.high;
    long bits = 0;
    for (int row = 0; row < rows; row++) {
      long word = Platform.getLong(source, BYTES + offset + starts[row]);
      low[row] = (int) word;
      high[row] = (int) (word >>> Integer.SIZE);
      bits |= word;
    }
    return bits;
  }

  /** The source has spare bytes after its {@code size}, as {@link PackedInts} needs them. */
  void decode(byte[] source, int at, int size, byte[] target, int to, int length)
      throws IOException {
    Objects.checkFromIndexSize(to, length, target.length);
    int head = (char) Frames.SHORTS.get(source, at);
    int rows = (char) Frames.SHORTS.get(source, at + 2);
    int words = (char) Frames.SHORTS.get(source, at + 4);
    int fixed = Long.BYTES * words;
    long restBytes = length - (long) rows * (Integer.BYTES + fixed);
    if (restBytes < head) {
      throw new IOException("A frame has more rows than fit it");
    }
    reserve(rows, length);
    int end = packed.read(source, at + HEADER_BYTES, lengths, rows);
    placeRows(target, to + head, to + length, fixed, rows);
    for (int word = 0; word < words; word++) {
      end = packed.read(source, end, low, rows);
      end = packed.read(source, end, high, rows);
      join(target, Long.BYTES * word, rows);
    }
    if (restBytes > 0) {
      Frames.decompress(source, end, at + size - end, rest, 0, (int) restBytes);
      scatterRest(target, to, (int) restBytes, head, fixed, rows);
    }
  }

  private void placeRows(byte[] target, int from, int end, int fixed, int rows) throws IOException {
    int start = from + Integer.BYTES;
    for (int row = 0; row < rows; row++) {
      if (lengths[row] < 0 || lengths[row] > end - start - fixed) {
        throw new IOException("A row is longer than its frame");
      }
      int length = fixed + lengths[row];
      Platform.putInt(target, BYTES + start - Integer.BYTES, Integer.reverseBytes(length));
      starts[row] = start;
      start += length + Integer.BYTES;
    }
  }

  private void join(byte[] target, int offset, int rows) {
    int[] starts = this.starts;
    int[] low = this.low;
    int[] high = this.high;
    for (int row = 0; row < rows; row++) {
      Platform.putLong(
          target,
          BYTES + offset + starts[row],
          (long) high[row] << Integer.SIZE | Integer.toUnsignedLong(low[row]));
    }
  }

  private void scatterRest(byte[] target, int to, int restBytes, int head, int fixed, int rows) {
    System.arraycopy(rest, 0, target, to, head);
    int used = head;
    for (int row = 0; row < rows; row++) {
      if (lengths[row] > 0) {
        System.arraycopy(rest, used, target, starts[row] + fixed, lengths[row]);
        used += lengths[row];
      }
    }
    System.arraycopy(
        rest, used, target, to + used + rows * (Integer.BYTES + fixed), restBytes - used);
  }
}
