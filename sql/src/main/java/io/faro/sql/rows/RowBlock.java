package io.faro.sql.rows;

import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * A few rows that fit the CPU's cache, in one array. The word before each row holds its length in
 * words.
 */
public final class RowBlock {
  public static final int FULL_ROWS = 1024;
  private static final int FULL_WORDS = 8 << 10;

  private long[] words = new long[64];
  private int[] starts = new int[16];
  private int used;
  private int size;

  /** Another array after the block has grown. */
  public long[] words() {
    return words;
  }

  public int size() {
    return size;
  }

  /** Where a row starts. */
  public int row(int index) {
    return starts[index];
  }

  public static int length(long[] words, int row) {
    return (int) words[row - 1];
  }

  /** How many words it holds. */
  public int used() {
    return used;
  }

  /** A full block still takes more. */
  public boolean isFull() {
    return size >= FULL_ROWS || used >= FULL_WORDS;
  }

  public void clear() {
    used = 0;
    size = 0;
  }

  /** At least one row must stay. */
  public void dropFirst(int rows) {
    int moved = starts[rows] - 1;
    used -= moved;
    size -= rows;
    System.arraycopy(words, moved, words, 0, used);
    for (int i = 0; i < size; i++) {
      starts[i] = starts[rows + i] - moved;
    }
  }

  /** Returns the place of that many more words, which may hold anything. */
  int reserve(int count) {
    int place = used;
    used += count;
    if (used > words.length) {
      // One huge row must not double the block.
      words = Arrays.copyOf(words, used + Math.min(used, Math.max(FULL_WORDS, words.length / 4)));
    }
    return place;
  }

  /** Counts the words from here to the end as a row. */
  void endRow(int row) {
    words[row - 1] = (long) used - row;
    list(row);
  }

  void list(int row) {
    if (size == starts.length) {
      starts = Arrays.copyOf(starts, 2 * size);
    }
    starts[size++] = row;
  }

  public void add(UnsafeRow from) {
    int row = reserve(1 + Words.needed(from.getSizeInBytes())) + 1;
    Words.copyBytes(from.getBaseObject(), from.getBaseOffset(), words, row, from.getSizeInBytes());
    endRow(row);
  }

  public void add(long[] from, int at) {
    int length = length(from, at);
    int row = reserve(1 + length) + 1;
    System.arraycopy(from, at, words, row, length);
    endRow(row);
  }

  public void add(RowBlock other, int from, int to) {
    for (int i = from; i < to; i++) {
      add(other.words, other.starts[i]);
    }
  }

  /** Holds bytes that are no row, and returns the word at which they start. */
  public int addBytes(@Nullable Object base, long offset, int bytes) {
    int place = reserve(Words.needed(bytes));
    Words.copyBytes(base, offset, words, place, bytes);
    return place;
  }
}
