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
 */
public final class RowDecoder extends AbstractIterator<Tuple2<Object, Object>> {
  private static final int WINDOW_BYTES = 48 << 10;
  private static final VarHandle LENGTHS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private final InputStream in;
  private final Function<IOException, RuntimeException> onDamage;
  private final UnsafeRow row;
  private final Tuple2<Object, Object> record;
  private final int minRowBytes;
  private byte[] window = new byte[0];
  private byte[] spare = window;
  private int position;
  private int limit;

  /** The length of the whole row at {@code position}, or -1 if that is not known to be there. */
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
    row.pointTo(window, Platform.BYTE_ARRAY_OFFSET + position + 4L, nextRowBytes);
    position += 4 + nextRowBytes;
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
    byte[] next =
        spare.length < Math.max(kept, WINDOW_BYTES)
            ? new byte[Math.max(kept, WINDOW_BYTES)]
            : spare;
    System.arraycopy(window, position, next, 0, kept);
    spare = window;
    window = next;
    position = 0;
    limit = kept;
    try {
      while (!findRow()) {
        growForRow();
        int count = in.read(window, limit, window.length - limit);
        if (count < 0) {
          if (limit > 0) {
            throw new EOFException("A block ends in the middle of a row");
          }
          ended = true;
          return false;
        }
        limit += count;
      }
      return true;
    } catch (IOException e) {
      throw onDamage.apply(e);
    }
  }

  /** Grows only as bytes really arrive, so a damaged length cannot ask for gigabytes. */
  private void growForRow() throws IOException {
    if (limit >= 4) {
      int length = (int) LENGTHS.get(window, 0);
      if (length < minRowBytes || length > Integer.MAX_VALUE - 12) {
        throw new IOException("A row claims to have " + length + " bytes");
      } else if (limit == window.length) {
        window = Arrays.copyOf(window, (int) Math.min(4L + length, 2L * limit));
      }
    }
  }
}
