package io.faro.moe.spark;

import io.faro.moe.backend.Encoding;
import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** What a stage reads from each row, and what it adds. */
record RowPlan(
    StructType input,
    StructType output,
    VectorColumn vectors,
    @Nullable RoutingColumns routing,
    boolean addsChoices)
    implements Serializable {
  /**
   * Between the ranks and the result, the output is the device's own bytes, which are often half as
   * many.
   */
  StructType packedOutput() {
    StructField[] fields = output.fields().clone();
    fields[input.size()] =
        DataTypes.createStructField(fields[input.size()].name(), DataTypes.BinaryType, true);
    return new StructType(fields);
  }

  /** From {@link #packedOutput} to {@link #output}. It points into the given row. */
  InternalRow unpack(InternalRow packed, Encoding type) {
    StructField[] fields = output.fields();
    @Nullable Object[] values = new Object[fields.length];
    for (int i = 0; i < fields.length; i++) {
      if (!packed.isNullAt(i)) {
        values[i] =
            i == input.size()
                ? vectors.write(type, packed.getBinary(i))
                : packed.get(i, fields[i].dataType());
      }
    }
    return new GenericInternalRow(values);
  }

  /** Several times as fast as a row's own hash. */
  static int hashOf(UnsafeRow row) {
    return Long.hashCode(
        XXH64.hashUnsafeBytes(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes(), 0));
  }

  /** Other rows pass with nulls for results. */
  boolean isToken(InternalRow row) {
    return !vectors.isNull(row) && (routing == null || !routing.isNull(row));
  }

  void check(InternalRow row) {
    if (isToken(row)) {
      vectors.check(row);
      if (routing != null) {
        routing.check(row);
      }
    }
  }
}
