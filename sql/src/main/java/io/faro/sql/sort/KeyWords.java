package io.faro.sql.sort;

import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.RowType;
import io.faro.sql.rows.Words;

/**
 * One key of a row as a series of signed words, which compare as the keys do. Most keys need only
 * their first word. A string needs one for each seven bytes. Null is the least or the greatest
 * first word, which no value has.
 */
final class KeyWords {
  private static final int TEXT_BYTES = 7;

  /**
   * A string's word ends in the number of bytes that are left, plus one. This says that there are
   * more.
   */
  private static final int GOES_ON = TEXT_BYTES + 2;

  /** A number beyond these has them for its first word, and its own bits in the next. */
  private static final long LEAST = Long.MIN_VALUE + 1;

  private static final long MOST = Long.MAX_VALUE - 1;

  private final RowType.Field field;
  private final FieldType type;
  private final long flip;
  private final long nullWord;

  KeyWords(SortKey key, RowType rows) {
    field = rows.field(key.ordinal());
    type = field.type();
    flip = key.isDescending() ? -1 : 0;
    nullWord = key.nullsFirst() ? Long.MIN_VALUE : Long.MAX_VALUE;
  }

  /** The words before {@code part} must all {@link #goOn}. */
  long word(long[] words, int row, int part) {
    if (field.isNull(words, row)) {
      return nullWord;
    } else if (type.isWord()) {
      long value = type.rank(field.value(words, row));
      return flip ^ (part == 0 ? clamp(value) : value);
    }
    int start = field.start(words, row);
    int bytes = field.length(words, row);
    return flip
        ^ (type.isBytes()
            ? ofText(words, start, bytes, TEXT_BYTES * part)
            : ofWide(Words.high(words, start, bytes), Words.low(words, start, bytes), part));
  }

  private static long clamp(long value) {
    return Math.max(LEAST, Math.min(MOST, value));
  }

  private static long ofWide(long high, long low, int part) {
    if (part == 0) {
      return high == low >> 63 ? clamp(low) : high < 0 ? LEAST : MOST;
    }
    return part == 1 ? high : low ^ Long.MIN_VALUE;
  }

  private static long ofText(long[] words, int start, int bytes, int skipped) {
    int left = bytes - skipped;
    int taken = Math.min(left, TEXT_BYTES);
    long text = 0;
    if (taken > 0) {
      int within = skipped & 7;
      text = words[start + (skipped >>> 3)] >>> (Byte.SIZE * within);
      if (within + taken > Long.BYTES) {
        text |= words[start + (skipped >>> 3) + 1] << (-Byte.SIZE * within);
      }
      text = Long.reverseBytes(text & (-1L >>> (-Byte.SIZE * taken)));
    }
    return (text | Math.min(left + 1, GOES_ON)) ^ Long.MIN_VALUE;
  }

  /** Whether keys that share this word and all before it may still differ. */
  boolean goOn(long word, int part) {
    if (type.isBytes()) {
      return ((word ^ flip) & 0xff) == GOES_ON;
    }
    return part == 0 ? word == LEAST || word == MOST : part == 1 && !type.isWord();
  }

  int compare(long[] left, int leftRow, long[] right, int rightRow) {
    if (type.isBytes() && !field.isNull(left, leftRow) && !field.isNull(right, rightRow)) {
      int order =
          Words.compare(
              left,
              field.start(left, leftRow),
              field.length(left, leftRow),
              right,
              field.start(right, rightRow),
              field.length(right, rightRow));
      return flip == 0 ? order : -order;
    }
    for (int part = 0; ; part++) {
      long word = word(left, leftRow, part);
      int order = Long.compare(word, word(right, rightRow, part));
      if (order != 0 || !goOn(word, part)) {
        return order;
      }
    }
  }
}
