package io.faro.sql.rows;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;

/**
 * The fields of some rows. A row is a place in an array of words: its null bits, a word for each
 * field, and then the longer values.
 */
public record RowType(List<FieldType> fields) implements Serializable {
  public static RowType of(List<? extends Expression> columns) {
    return new RowType(columns.stream().map(column -> FieldType.of(column.dataType())).toList());
  }

  static int nullWords(int fields) {
    return (fields + Long.SIZE - 1) / Long.SIZE;
  }

  public int size() {
    return fields.size();
  }

  public Field field(int ordinal) {
    return new Field(fields.get(ordinal), ordinal, nullWords(size()) + ordinal);
  }

  /** One field, whose word is at {@code slot} in a row. */
  public record Field(FieldType type, int ordinal, int slot) {
    public boolean isNull(long[] words, int row) {
      return (words[row + (ordinal >>> 6)] >>> ordinal & 1) != 0;
    }

    public long value(long[] words, int row) {
      return type.extend(words[row + slot]);
    }

    /** The word at which a longer value starts. */
    public int start(long[] words, int row) {
      return row + (int) (words[row + slot] >>> 35);
    }

    /** Of a longer value, in bytes. */
    public int length(long[] words, int row) {
      return (int) words[row + slot];
    }
  }
}
