package io.faro.shuffle.format;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.NoSuchElementException;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/**
 * Reads {@link RowFormat} in place: the one row that it returns points into the decoded bytes.
 *
 * <p>As with Spark's decoder, a row stays valid until the following {@code next()}, through any
 * {@code hasNext()}. So two windows take turns, and the one that holds the last row is left alone.
 * A row that is larger than a window is read only when it is taken, into one buffer of its own.
 */
public final class RowDecoder extends AbstractIterator<Tuple2<Object, Object>> {
  private static final int WINDOW_BYTES = 48 << 10;
  private static final int GROWTH_BITS = 5;
  private static final VarHandle LENGTHS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private final InputStream in;
  private final Function<IOException, RuntimeException> onDamage;
  private final UnsafeRow row;
  private final Tuple2<Object, Object> record;
  private final int minRowBytes;
  private byte[] window = new byte[0];
  private byte[] spare = window;
  private byte[] largeRow = window;
  private int position;
  private int limit;

  /** The length of the row at {@code position}, or -1 if that row has yet to be read. */
  private int nextRowBytes = -1;

  private boolean ended;

  public RowDecoder(int fields, InputStream in, Function<IOException, RuntimeException> onDamage) {
    this.in = in;
    this.onDamage = onDamage;
    row = new UnsafeRow(fields);
    record = new Tuple2<>(0, row);
    minRowBytes = UnsafeRow.calculateBitSetWidthInBytes(fields) + 8 * fields;
  }

  @Override
  public boolean hasNext() {
    return nextRowBytes >= 0 || findRow() || (!ended && refill());
  }

  @Override
  public Tuple2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    if (nextRowBytes > WINDOW_BYTES - 4) {
      readLargeRow(nextRowBytes);
    } else {
      row.pointTo(window, Platform.BYTE_ARRAY_OFFSET + position + 4L, nextRowBytes);
      position += 4 + nextRowBytes;
    }
    nextRowBytes = -1;
    return record;
  }

  private boolean findRow() {
    if (limit - position >= 4) {
      int length = (int) LENGTHS.get(window, position);
      if (length >= minRowBytes && length <= limit - position - 4) {
        nextRowBytes = length;
        return true;
      }
    }
    return false;
  }

  private boolean refill() {
    int kept = limit - position;
    byte[] next = spare.length == 0 ? new byte[WINDOW_BYTES] : spare;
    System.arraycopy(window, position, next, 0, kept);
    spare = window;
    window = next;
    position = 0;
    limit = kept;
    try {
      while (!findRow() && !findLargeRow()) {
        int count = in.read(window, limit, window.length - limit);
        if (count < 0) {
          if (limit > 0) {
            throw cutShort();
          }
          end();
          return false;
        }
        limit += count;
      }
      return true;
    } catch (IOException e) {
      throw onDamage.apply(e);
    }
  }

  /** Call it when the window starts with a row that is not whole. */
  private boolean findLargeRow() throws IOException {
    if (limit >= 4) {
      int length = (int) LENGTHS.get(window, 0);
      if (length < minRowBytes || length > Integer.MAX_VALUE - 12) {
        throw new IOException("A row claims to have " + length + " bytes");
      } else if (length > WINDOW_BYTES - 4 && limit == WINDOW_BYTES) {
        nextRowBytes = length;
        return true;
      }
    }
    return false;
  }

  private void readLargeRow(int length) {
    if (largeRow.length < length) {
      // The earlier buffer is garbage before the new one is made.
      largeRow = window;
      row.pointTo(window, 0);
    }
    int filled = WINDOW_BYTES - 4;
    byte[] target = largeRow == window ? new byte[capacityFor(length, filled)] : largeRow;
    System.arraycopy(window, 4, target, 0, filled);
    position = limit;
    try {
      while (filled < length) {
        if (filled == target.length) {
          target = Arrays.copyOf(target, capacityFor(length, filled));
        }
        int count = in.read(target, filled, Math.min(length, target.length) - filled);
        if (count < 0) {
          throw cutShort();
        }
        filled += count;
      }
    } catch (IOException e) {
      throw onDamage.apply(e);
    }
    largeRow = target;
    row.pointTo(target, length);
  }

  /**
   * A buffer grows only as bytes really arrive, so a damaged length cannot ask for gigabytes. The
   * steps are so wide that the copy beside the last is small.
   */
  private static int capacityFor(int length, int filled) {
    int capacity = length;
    while (capacity >> GROWTH_BITS > filled) {
      capacity >>= GROWTH_BITS;
    }
    return capacity;
  }

  private static EOFException cutShort() {
    return new EOFException("A block ends in the middle of a row");
  }

  /** Operators may keep the last row for as long as their task runs, so it leaves its window. */
  private void end() {
    ended = true;
    if (row.getBaseObject() == spare) {
      row.pointTo(row.getBytes(), row.getSizeInBytes());
    }
  }
}
