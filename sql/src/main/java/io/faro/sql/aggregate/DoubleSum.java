package io.faro.sql.aggregate;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.util.List;

/**
 * {@code sum} or {@code avg} as a double. The state is the sum and the count.
 *
 * @param values doubles or integers
 * @param counts the column of earlier averages' counts
 */
record DoubleSum(int values, int counts, boolean isAverage) implements Accumulator {
  @Override
  public int words() {
    return 2;
  }

  @Override
  public List<Integer> columns() {
    return List.of(values, counts);
  }

  @Override
  public void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages) {
    BatchColumn input = batch.column(values);
    boolean isDouble = input.type == FieldType.DOUBLE;
    long[] earlier = counts == NONE ? null : batch.column(counts).values;
    for (int i = from; i < to; i++) {
      long[] state = pages.page(groups[i]);
      int at = Pages.offset(groups[i]) + offset;
      double value = isDouble ? Double.longBitsToDouble(input.values[i]) : (double) input.values[i];
      state[at] = Double.doubleToRawLongBits(Double.longBitsToDouble(state[at]) + value);
      state[at + 1] += earlier != null ? earlier[i] : input.nulls[i] ? 0 : 1;
    }
  }

  @Override
  public void writeBuffer(Pages pages, long[] state, int at, RowWriter row) {
    if (isAverage) {
      row.putWord(state[at]);
      row.putWord(state[at + 1]);
    } else {
      writeResult(pages, state, at, row);
    }
  }

  @Override
  public void writeResult(Pages pages, long[] state, int at, RowWriter row) {
    if (state[at + 1] == 0) {
      row.putNull(FieldType.DOUBLE);
    } else {
      row.putWord(
          isAverage
              ? Double.doubleToRawLongBits(
                  Double.longBitsToDouble(state[at]) / (double) state[at + 1])
              : state[at]);
    }
  }

  @Override
  public Accumulator merging(int buffer) {
    return new DoubleSum(buffer, isAverage ? buffer + 1 : NONE, isAverage);
  }

  @Override
  public List<FieldType> buffer() {
    return isAverage ? List.of(FieldType.DOUBLE, FieldType.LONG) : List.of(FieldType.DOUBLE);
  }
}
