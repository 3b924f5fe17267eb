package io.faro.sql.aggregate;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.util.List;

/** {@code count}: of all rows, of the values in a column, or the sum of earlier counts. */
record Counting(int column, boolean merges) implements Accumulator {
  @Override
  public int words() {
    return 1;
  }

  @Override
  public List<Integer> columns() {
    return List.of(column);
  }

  @Override
  public void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages) {
    BatchColumn input = column == NONE ? null : batch.column(column);
    for (int i = from; i < to; i++) {
      pages.page(groups[i])[Pages.offset(groups[i]) + offset] +=
          input == null ? 1 : merges ? input.values[i] : input.nulls[i] ? 0 : 1;
    }
  }

  @Override
  public void writeBuffer(Pages pages, long[] state, int at, RowWriter row) {
    row.putWord(state[at]);
  }

  @Override
  public void writeResult(Pages pages, long[] state, int at, RowWriter row) {
    row.putWord(state[at]);
  }

  @Override
  public Accumulator merging(int buffer) {
    return new Counting(buffer, true);
  }

  @Override
  public List<FieldType> buffer() {
    return List.of(FieldType.LONG);
  }
}
