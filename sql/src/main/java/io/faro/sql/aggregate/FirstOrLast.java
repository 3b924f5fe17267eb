package io.faro.sql.aggregate;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.util.List;

/**
 * {@code first} and {@code last}, of which {@code dropDuplicates} is made. The state is a word of
 * flags and the value.
 *
 * @param conditions the column that says which rows count
 */
record FirstOrLast(boolean isLast, int values, Cell value, int conditions, boolean skipsNulls)
    implements Accumulator {
  private static final long HAS_ROW = 1;
  private static final long HAS_VALUE = 2;

  @Override
  public int words() {
    return 1 + value.words();
  }

  @Override
  public List<Integer> columns() {
    return List.of(values, conditions);
  }

  @Override
  public void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages) {
    BatchColumn input = batch.column(values);
    long[] counts = conditions == NONE ? null : batch.column(conditions).values;
    for (int i = from; i < to; i++) {
      long[] state = pages.page(groups[i]);
      int at = Pages.offset(groups[i]) + offset;
      if ((isLast || state[at] == 0)
          && (counts == null || counts[i] != 0)
          && !(skipsNulls && input.nulls[i])) {
        state[at] = input.nulls[i] ? HAS_ROW : HAS_ROW | HAS_VALUE;
        if (!input.nulls[i]) {
          value.set(pages, state, at + 1, batch, input, i);
        }
      }
    }
  }

  @Override
  public void writeBuffer(Pages pages, long[] state, int at, RowWriter row) {
    writeResult(pages, state, at, row);
    row.putWord(state[at] & HAS_ROW);
  }

  @Override
  public void writeResult(Pages pages, long[] state, int at, RowWriter row) {
    value.write(pages, state, at + 1, (state[at] & HAS_VALUE) == 0, row);
  }

  @Override
  public Accumulator merging(int buffer) {
    return new FirstOrLast(isLast, buffer, value, buffer + 1, false);
  }

  @Override
  public List<FieldType> buffer() {
    return List.of(value.type(), FieldType.BOOLEAN);
  }
}
