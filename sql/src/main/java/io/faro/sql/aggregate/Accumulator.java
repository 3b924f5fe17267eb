package io.faro.sql.aggregate;

import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.io.Serializable;
import java.util.List;

/**
 * An aggregate function on some words of a group's state, which start as zeros. It reads its
 * columns of a {@link ColumnBatch} by their ordinals.
 */
public interface Accumulator extends Serializable {
  /** For a column that a function does not have. */
  int NONE = -1;

  int words();

  /** It may list {@link #NONE}. */
  List<Integer> columns();

  /**
   * Adds each of these rows to its group's state, which starts {@code offset} words after the
   * group's address.
   */
  void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages);

  /** Writes the fields of Spark's own buffer, so that a stock operator could go on from there. */
  void writeBuffer(Pages pages, long[] state, int at, RowWriter row);

  /**
   * The same for a row that will be merged with others of its key. If it returns true, the state
   * has a rest for one more such row.
   */
  default boolean writePiece(Pages pages, long[] state, int at, RowWriter row) {
    writeBuffer(pages, state, at, row);
    return false;
  }

  void writeResult(Pages pages, long[] state, int at, RowWriter row);

  /** The same function over rows whose buffer starts at this ordinal. */
  Accumulator merging(int buffer);

  /** The types of that buffer's fields. */
  List<FieldType> buffer();
}
