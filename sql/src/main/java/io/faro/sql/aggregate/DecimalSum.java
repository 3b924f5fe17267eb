package io.faro.sql.aggregate;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;

/**
 * {@code sum} or {@code avg} of decimals, on 128 bits. The state is the two halves and the count,
 * whose sign says that the sum has once been too large for its type. Spark's buffer has a null
 * then.
 *
 * @param counts the column of earlier averages' counts, or of whether earlier sums are empty
 * @param result Spark's own way from a buffer to the result, with its rounding and its errors
 */
record DecimalSum(int values, int counts, boolean isAverage, Range range, Expression result)
    implements Accumulator {
  private static final long OVERFLOWED = Long.MIN_VALUE;

  /** The type of a sum, with the halves of the least number that it cannot hold. */
  record Range(DecimalType type, FieldType field, long high, long low) implements Serializable {
    static Range of(DecimalType type) {
      BigInteger limit = BigInteger.TEN.pow(type.precision());
      return new Range(
          type, FieldType.of(type), limit.shiftRight(Long.SIZE).longValue(), limit.longValue());
    }

    boolean holds(long valueHigh, long valueLow) {
      long absoluteLow = valueHigh < 0 ? -valueLow : valueLow;
      long absoluteHigh = valueHigh < 0 ? ~valueHigh + (valueLow == 0 ? 1 : 0) : valueHigh;
      return absoluteHigh == high
          ? Long.compareUnsigned(absoluteLow, low) < 0
          : Long.compareUnsigned(absoluteHigh, high) < 0;
    }
  }

  @Override
  public int words() {
    return 3;
  }

  @Override
  public List<Integer> columns() {
    return List.of(values, counts);
  }

  @Override
  public void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages) {
    BatchColumn input = batch.column(values);
    boolean isWide = !input.type.isWord();
    long[] earlier = counts == NONE ? null : batch.column(counts).values;
    for (int i = from; i < to; i++) {
      long[] state = pages.page(groups[i]);
      int at = Pages.offset(groups[i]) + offset;
      long old = state[at];
      long value = input.values[i];
      long low = old + value;
      long high = state[at + 1] + input.high(i) + (((old & value) | ((old | value) & ~low)) >>> 63);
      state[at] = low;
      state[at + 1] = high;
      long count =
          earlier == null ? (input.nulls[i] ? 0 : 1) : isAverage ? earlier[i] : 1 - earlier[i];
      state[at + 2] += count;
      // Narrow values are checked only in the end, since it takes ten billion of them to overflow.
      if ((input.nulls[i] && count != 0) || (isWide && !range.holds(high, low))) {
        state[at + 2] |= OVERFLOWED;
      }
    }
  }

  private boolean fits(long[] state, int at) {
    return state[at + 2] >= 0 && range.holds(state[at + 1], state[at]);
  }

  @Override
  public void writeBuffer(Pages pages, long[] state, int at, RowWriter row) {
    if (fits(state, at)) {
      row.putDecimal(range.field, state[at + 1], state[at]);
    } else {
      row.putNull(range.field);
    }
    row.putWord(isAverage ? state[at + 2] & ~OVERFLOWED : state[at + 2] == 0 ? 1 : 0);
  }

  @Override
  public void writeResult(Pages pages, long[] state, int at, RowWriter row) {
    long count = state[at + 2] & ~OVERFLOWED;
    if (!isAverage && count > 0 && fits(state, at)) {
      row.putDecimal(range.field, state[at + 1], state[at]);
    } else {
      Object[] buffer = {
        fits(state, at) ? decimal(state[at + 1], state[at]) : null,
        isAverage ? (Object) count : (Object) (count == 0)
      };
      row.putDecimal(
          FieldType.of(result.dataType()), (Decimal) result.eval(new GenericInternalRow(buffer)));
    }
  }

  private Decimal decimal(long high, long low) {
    BigDecimal value =
        high == low >> 63
            ? BigDecimal.valueOf(low, range.type.scale())
            : new BigDecimal(
                new BigInteger(
                    ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array()),
                range.type.scale());
    return Decimal.apply(value, range.type.precision(), range.type.scale());
  }

  @Override
  public Accumulator merging(int buffer) {
    return new DecimalSum(buffer, buffer + 1, isAverage, range, result);
  }

  @Override
  public List<FieldType> buffer() {
    return List.of(range.field, isAverage ? FieldType.LONG : FieldType.BOOLEAN);
  }
}
