package io.faro.sql.combine;

import io.faro.sql.decimal.Unscaled;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowType;
import io.faro.sql.rows.Words;
import java.math.BigInteger;
import java.util.Optional;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * One field of a {@link ColumnBatch}'s rows. Generated code calls the method that is named for its
 * {@link FieldType}.
 */
public final class BatchColumn {
  public final FieldType type;

  /**
   * A word with its sign, the lower half of a wide decimal, or the {@link #place} of some bytes.
   * Null is 0.
   */
  public long[] values = {};

  /** The upper halves of wide decimals. */
  public long[] highs = {};

  public boolean[] nulls = {};

  private final RowType.Field field;
  private final RowBlock block;

  BatchColumn(RowType.Field field, RowBlock block) {
    this.field = field;
    this.block = block;
    type = field.type();
  }

  public static long place(int start, int bytes) {
    return (long) start << Integer.SIZE | bytes;
  }

  public static int start(long place) {
    return (int) (place >>> Integer.SIZE);
  }

  public static int bytes(long place) {
    return (int) place;
  }

  /** The upper half of an integer or a decimal. */
  public long high(int row) {
    return type == FieldType.WIDE_DECIMAL ? highs[row] : values[row] >> 63;
  }

  void resize(int rows) {
    values = new long[rows];
    highs = new long[type == FieldType.WIDE_DECIMAL ? rows : 0];
    nulls = new boolean[rows];
  }

  /** Takes its values from the rows of the block. */
  void load() {
    long[] words = block.words();
    if (type.isWord()) {
      for (int i = 0; i < block.size(); i++) {
        putLong(i, field.isNull(words, block.row(i)), field.value(words, block.row(i)));
      }
      return;
    }
    for (int i = 0; i < block.size(); i++) {
      int row = block.row(i);
      boolean isNull = field.isNull(words, row);
      int start = field.start(words, row);
      int bytes = field.length(words, row);
      if (type.isBytes()) {
        putLong(i, isNull, place(start, bytes));
      } else {
        putLong(i, isNull, isNull ? 0 : Words.low(words, start, bytes));
        highs[i] = isNull ? 0 : Words.high(words, start, bytes);
      }
    }
  }

  /** The method that takes a value of this type. Empty if there is none. */
  static Optional<String> putter(FieldType type) {
    return switch (type) {
      case BYTE, SHORT, INT, LONG -> Optional.of("putLong");
      case BOOLEAN -> Optional.of("putBoolean");
      case FLOAT -> Optional.of("putFloat");
      case DOUBLE -> Optional.of("putDouble");
      case DECIMAL, WIDE_DECIMAL -> Optional.of("putDecimal");
      case STRING -> Optional.of("putString");
      case BINARY -> Optional.of("putBinary");
      case OTHER_WORD, OTHER_BYTES -> Optional.empty();
    };
  }

  public void putLong(int row, boolean isNull, long value) {
    nulls[row] = isNull;
    values[row] = isNull ? 0 : value;
  }

  public void putBoolean(int row, boolean isNull, boolean value) {
    putLong(row, isNull, value ? 1 : 0);
  }

  public void putFloat(int row, boolean isNull, float value) {
    putLong(row, isNull, Float.floatToRawIntBits(value));
  }

  public void putDouble(int row, boolean isNull, double value) {
    putLong(row, isNull, Double.doubleToRawLongBits(value));
  }

  /** A value that does not fit its declared type is null, as in Spark's rows. */
  public void putDecimal(int row, boolean isNull, Decimal value, int precision, int scale) {
    boolean isMissing =
        isNull
            || !((value.scale() == scale && value.precision() == precision)
                || value.changePrecision(precision, scale));
    if (type.isWord()) {
      putLong(row, isMissing, isMissing ? 0 : value.toUnscaledLong());
    } else if (isMissing || Unscaled.fitsLong(value)) {
      putLong(row, isMissing, isMissing ? 0 : value.toUnscaledLong());
      highs[row] = values[row] >> 63;
    } else {
      BigInteger unscaled = value.toJavaBigDecimal().unscaledValue();
      putLong(row, false, unscaled.longValue());
      highs[row] = unscaled.shiftRight(Long.SIZE).longValue();
    }
  }

  public void putString(int row, boolean isNull, UTF8String value) {
    putLong(
        row,
        isNull,
        isNull
            ? 0
            : place(
                block.addBytes(value.getBaseObject(), value.getBaseOffset(), value.numBytes()),
                value.numBytes()));
  }

  public void putBinary(int row, boolean isNull, byte[] value) {
    putLong(
        row,
        isNull,
        isNull
            ? 0
            : place(block.addBytes(value, Platform.BYTE_ARRAY_OFFSET, value.length), value.length));
  }
}
