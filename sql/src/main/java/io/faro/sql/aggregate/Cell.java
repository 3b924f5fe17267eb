package io.faro.sql.aggregate;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import io.faro.sql.rows.Words;
import java.io.Serializable;

/**
 * A value of any type in a group's state. Bytes lie elsewhere in the same pages, and later values
 * reuse their room.
 */
record Cell(FieldType type) implements Serializable {
  int words() {
    return type == FieldType.WIDE_DECIMAL ? 2 : 1;
  }

  void set(Pages pages, long[] state, int at, ColumnBatch batch, BatchColumn column, int row) {
    long value = column.values[row];
    if (type.isBytes()) {
      int bytes = BatchColumn.bytes(value);
      state[at] =
          BatchColumn.place(
              pages.copy(
                  batch.block.words(),
                  BatchColumn.start(value),
                  Words.needed(bytes),
                  BatchColumn.start(state[at])),
              bytes);
    } else {
      state[at] = value;
      if (!type.isWord()) {
        state[at + 1] = column.highs[row];
      }
    }
  }

  /** How a row's value compares with this one. Neither is null. */
  int compare(Pages pages, long[] state, int at, ColumnBatch batch, BatchColumn column, int row) {
    long value = column.values[row];
    if (type.isWord()) {
      return Long.compare(type.rank(value), type.rank(state[at]));
    } else if (type.isBytes()) {
      int held = BatchColumn.start(state[at]);
      return Words.compare(
          batch.block.words(),
          BatchColumn.start(value),
          BatchColumn.bytes(value),
          pages.page(held),
          Pages.offset(held),
          BatchColumn.bytes(state[at]));
    }
    return column.highs[row] == state[at + 1]
        ? Long.compareUnsigned(value, state[at])
        : Long.compare(column.highs[row], state[at + 1]);
  }

  void write(Pages pages, long[] state, int at, boolean isNull, RowWriter row) {
    if (isNull) {
      row.putNull(type);
    } else if (type.isWord()) {
      row.putWord(type.cut(state[at]));
    } else if (type.isBytes()) {
      int held = BatchColumn.start(state[at]);
      row.putBytes(pages.page(held), Pages.offset(held), BatchColumn.bytes(state[at]));
    } else {
      row.putDecimal(type, state[at + 1], state[at]);
    }
  }
}
