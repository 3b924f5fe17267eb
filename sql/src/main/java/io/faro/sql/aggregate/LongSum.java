package io.faro.sql.aggregate;

import static java.util.Objects.requireNonNull;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.jspecify.annotations.Nullable;

/**
 * {@code sum} of integers. It carries into a second word, so whether it overflows does not depend
 * on where a table was flushed. The state is the sum's lower half, and twice its signed carries,
 * plus one if there was a value.
 *
 * @param overflow an addition of Spark's that raises its error, or null if the sum wraps around
 */
record LongSum(int values, @Nullable Expression overflow) implements Accumulator {
  @Override
  public int words() {
    return 2;
  }

  @Override
  public List<Integer> columns() {
    return List.of(values);
  }

  @Override
  public void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages) {
    BatchColumn input = batch.column(values);
    for (int i = from; i < to; i++) {
      long[] state = pages.page(groups[i]);
      int at = Pages.offset(groups[i]) + offset;
      add(state, at, input.values[i]);
      state[at + 1] |= input.nulls[i] ? 0 : 1;
    }
  }

  private void add(long[] state, int at, long value) {
    long sum = state[at] + value;
    if (((state[at] ^ sum) & (value ^ sum)) < 0 && overflow != null) {
      state[at + 1] += value < 0 ? -2 : 2;
    }
    state[at] = sum;
  }

  @Override
  public boolean writePiece(Pages pages, long[] state, int at, RowWriter row) {
    long carries = state[at + 1] >> 1;
    if (carries == 0) {
      writeResult(pages, state, at, row);
      return false;
    }
    long piece = carries > 0 ? Long.MAX_VALUE : -Long.MAX_VALUE;
    row.putWord(piece);
    add(state, at, -piece);
    return true;
  }

  @Override
  public void writeBuffer(Pages pages, long[] state, int at, RowWriter row) {
    writeResult(pages, state, at, row);
  }

  @Override
  public void writeResult(Pages pages, long[] state, int at, RowWriter row) {
    if (state[at + 1] == 0) {
      row.putNull(FieldType.LONG);
    } else {
      row.putWord(
          state[at + 1] == 1
              ? state[at]
              : (Long) requireNonNull(overflow).eval(InternalRow.empty()));
    }
  }

  @Override
  public Accumulator merging(int buffer) {
    return new LongSum(buffer, overflow);
  }

  @Override
  public List<FieldType> buffer() {
    return List.of(FieldType.LONG);
  }
}
