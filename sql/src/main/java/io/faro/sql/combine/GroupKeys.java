package io.faro.sql.combine;

import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.RowType;
import io.faro.sql.rows.RowWriter;
import io.faro.sql.rows.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Packs each row's keys into words that are equal only if the keys are. The first words have the
 * null bits, the numbers and the lengths of strings. The strings follow, so two keys of unequal
 * length differ within their first words.
 */
public final class GroupKeys {
  private static final long MIXER = 0x9E3779B97F4A7C15L;

  /** Some bits of the first words. */
  private record Bits(int word, int shift, long mask) {
    long in(long[] words, int key) {
      return words[key + word] >>> shift & mask;
    }
  }

  /**
   * {@code value} holds the length of bytes. Only a wide decimal has a {@code high} half of its
   * own.
   */
  private record Key(int ordinal, FieldType type, Bits value, Bits high, Bits isNull) {}

  private final Key[] keys;
  private final List<Integer> takenBits = new ArrayList<>(List.of(0));
  private final int fixedWords;

  /** The last batch's keys. Each ends where the next starts. */
  long[] words = {};

  int[] starts = {0};
  int[] hashes = {};
  private int[] ends = {};

  GroupKeys(RowType rows, List<Integer> ordinals) {
    keys =
        ordinals.stream()
            .map(ordinal -> place(ordinal, rows.field(ordinal).type()))
            .toArray(Key[]::new);
    fixedWords = takenBits.size();
  }

  private Key place(int ordinal, FieldType type) {
    Bits value = take(type.isWord() ? type.bits : type.isBytes() ? Integer.SIZE : Long.SIZE);
    return new Key(
        ordinal, type, value, type == FieldType.WIDE_DECIMAL ? take(Long.SIZE) : value, take(1));
  }

  private Bits take(int count) {
    int word = 0;
    while (takenBits.get(word) + count > Long.SIZE) {
      if (++word == takenBits.size()) {
        takenBits.add(0);
      }
    }
    return new Bits(word, takenBits.set(word, takenBits.get(word) + count), -1L >>> -count);
  }

  void encode(ColumnBatch batch) {
    int rows = batch.size();
    if (hashes.length < rows) {
      hashes = new int[rows];
      ends = new int[rows];
      starts = new int[rows + 1];
    }
    for (int i = 0; i < rows; i++) {
      starts[i + 1] = fixedWords;
    }
    for (Key key : keys) {
      long[] places = batch.column(key.ordinal).values;
      for (int i = 0; key.type.isBytes() && i < rows; i++) {
        starts[i + 1] += Words.needed(BatchColumn.bytes(places[i]));
      }
    }
    for (int i = 0; i < rows; i++) {
      ends[i] = starts[i] + fixedWords;
      starts[i + 1] += starts[i];
    }
    if (words.length < starts[rows]) {
      words = new long[starts[rows] + starts[rows] / 4];
    }
    Arrays.fill(words, 0, starts[rows], 0);
    for (Key key : keys) {
      encode(key, batch.column(key.ordinal), rows);
      if (key.type.isBytes()) {
        append(batch.column(key.ordinal).values, batch.block.words(), rows);
      }
    }
  }

  private void encode(Key key, BatchColumn column, int rows) {
    int word = key.value.word;
    int shift = key.value.shift;
    long mask = key.value.mask;
    int nullWord = key.isNull.word;
    long nullBit = 1L << key.isNull.shift;
    for (int i = 0; i < rows; i++) {
      words[starts[i] + word] |= (column.values[i] & mask) << shift;
      if (column.nulls[i]) {
        words[starts[i] + nullWord] |= nullBit;
      }
    }
    for (int i = 0; key.type == FieldType.WIDE_DECIMAL && i < rows; i++) {
      words[starts[i] + key.high.word] = column.highs[i];
    }
  }

  private void append(long[] places, long[] from, int rows) {
    for (int i = 0; i < rows; i++) {
      int bytes = BatchColumn.bytes(places[i]);
      Words.copyBytes(from, BatchColumn.start(places[i]), words, ends[i], bytes);
      ends[i] += Words.needed(bytes);
    }
  }

  void hash(int rows, int seed) {
    for (int i = 0; i < rows; i++) {
      hashes[i] = hash(words, starts[i], starts[i + 1], seed);
    }
  }

  /** It is never 0. */
  static int hash(long[] words, int from, int to, int seed) {
    long hash = seed;
    for (int i = from; i < to; i++) {
      hash = (hash + words[i]) * MIXER;
      hash ^= hash >>> Integer.SIZE;
    }
    return (int) ((hash * MIXER) >>> Integer.SIZE) | Integer.MIN_VALUE;
  }

  /** How many words a stored key has. */
  int length(long[] page, int at) {
    int length = fixedWords;
    for (int i = 0; i < keys.length; i++) {
      length += keys[i].type.isBytes() ? Words.needed((int) keys[i].value.in(page, at)) : 0;
    }
    return length;
  }

  /** Writes a stored key as the next fields of a row. */
  public void write(long[] page, int at, RowWriter row) {
    int next = at + fixedWords;
    for (Key key : keys) {
      long value = key.value.in(page, at);
      if (key.isNull.in(page, at) != 0) {
        row.putNull(key.type);
      } else if (key.type.isBytes()) {
        row.putBytes(page, next, (int) value);
        next += Words.needed((int) value);
      } else if (key.type.isWord()) {
        row.putWord(value);
      } else {
        row.putDecimal(key.type, key.high.in(page, at), value);
      }
    }
  }
}
