package io.faro.moe.spark;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;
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
