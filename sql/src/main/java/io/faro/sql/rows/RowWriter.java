package io.faro.sql.rows;

import java.math.BigInteger;
import java.util.Arrays;
import org.apache.spark.sql.types.Decimal;
import org.jspecify.annotations.Nullable;

/** Writes rows into a block, field after field, with the very bytes that Spark would write. */
public final class RowWriter {
  private final int fields;
  private final int nullWords;
  private RowBlock block = new RowBlock();
  private int row;
  private int ordinal;

  public RowWriter(int fields) {
    this.fields = fields;
    nullWords = RowType.nullWords(fields);
  }

  public void begin(RowBlock into) {
    block = into;
    row = into.reserve(1 + nullWords + fields) + 1;
    ordinal = 0;
    for (int i = 0; i < nullWords; i++) {
      into.words()[row + i] = 0;
    }
  }

  /**
   * Begins a row whose first fields are all those of another. {@code longer} lists the ordinals of
   * those that are no words.
   */
  public void beginWith(RowBlock into, long[] from, int at, int copied, int[] longer) {
    begin(into);
    int oldNullWords = RowType.nullWords(copied);
    int fixed = oldNullWords + copied;
    int rest = RowBlock.length(from, at) - fixed;
    int place = into.reserve(rest);
    long[] words = into.words();
    System.arraycopy(from, at, words, row, oldNullWords);
    System.arraycopy(from, at + oldNullWords, words, row + nullWords, copied);
    System.arraycopy(from, at + fixed, words, place, rest);
    long moved = (long) (place - row - fixed) << 35;
    for (int field : longer) {
      words[row + nullWords + field] += words[row + nullWords + field] == 0 ? 0 : moved;
    }
    ordinal = copied;
  }

  public void end() {
    block.endRow(row);
  }

  /** A narrower value must have been {@linkplain FieldType#cut cut}. */
  public void putWord(long word) {
    block.words()[row + nullWords + ordinal++] = word;
  }

  public void putNull(FieldType type) {
    block.words()[row + (ordinal >>> 6)] |= 1L << ordinal;
    if (type == FieldType.WIDE_DECIMAL) {
      int place = block.reserve(2);
      Arrays.fill(block.words(), place, place + 2, 0);
      putPlace(place, 0);
    } else {
      putWord(0);
    }
  }

  private void putPlace(int place, int bytes) {
    putWord((long) (place - row) << 35 | bytes);
  }

  public void putBytes(long[] from, int at, int bytes) {
    int place = block.reserve(Words.needed(bytes));
    Words.copyBytes(from, at, block.words(), place, bytes);
    putPlace(place, bytes);
  }

  /** The halves of a decimal's unscaled value, which must fit the type. */
  public void putDecimal(FieldType type, long high, long low) {
    if (type.isWord()) {
      putWord(low);
    } else {
      int place = block.reserve(2);
      putPlace(place, Words.putWide(high, low, block.words(), place));
    }
  }

  public void putDecimal(FieldType type, @Nullable Decimal value) {
    if (value == null) {
      putNull(type);
    } else {
      BigInteger unscaled = value.toJavaBigDecimal().unscaledValue();
      putDecimal(type, unscaled.shiftRight(Long.SIZE).longValue(), unscaled.longValue());
    }
  }

  /** Copies a field of another row. */
  public void put(RowType.Field field, long[] from, int at) {
    if (field.isNull(from, at)) {
      putNull(field.type());
    } else if (field.type().isWord()) {
      putWord(from[at + field.slot()]);
    } else {
      int start = field.start(from, at);
      int bytes = field.length(from, at);
      if (field.type().isBytes()) {
        putBytes(from, start, bytes);
      } else {
        putDecimal(field.type(), Words.high(from, start, bytes), Words.low(from, start, bytes));
      }
    }
  }
}
