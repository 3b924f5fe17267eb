package io.faro.moe.spark;

import io.faro.moe.MoeConfig;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataTypes;

/** The user's own choice of experts and weights. */
record RoutingColumns(
    String idsName,
    int ids,
    boolean longIds,
    String weightsName,
    int weights,
    boolean doubleWeights,
    int experts,
    int topK)
    implements Serializable {
  static RoutingColumns of(Columns columns, String ids, String weights, MoeConfig config) {
    if (!List.of(DataTypes.IntegerType, DataTypes.LongType).contains(columns.elementsOf(ids))) {
      throw columns.wrongType(ids, "array<int> or array<bigint>");
    } else if (!List.of(DataTypes.FloatType, DataTypes.DoubleType)
        .contains(columns.elementsOf(weights))) {
      throw columns.wrongType(weights, "array<float> or array<double>");
    }
    return new RoutingColumns(
        ids,
        columns.indexOf(ids),
        columns.elementsOf(ids).equals(DataTypes.LongType),
        weights,
        columns.indexOf(weights),
        columns.elementsOf(weights).equals(DataTypes.DoubleType),
        config.experts(),
        config.topK());
  }

  boolean isNull(InternalRow row) {
    return row.isNullAt(ids) || row.isNullAt(weights);
  }

  private long idAt(ArrayData chosen, int k) {
    return k >= chosen.numElements() || chosen.isNullAt(k)
        ? -1
        : longIds ? chosen.getLong(k) : chosen.getInt(k);
  }

  void check(InternalRow row) {
    ArrayData chosen = row.getArray(ids);
    int shares = row.getArray(weights).numElements();
    if (chosen.numElements() != shares || shares > topK) {
      throw new IllegalArgumentException(
          "A row has %s values in '%s' and %s in '%s', but it needs equally many, and at most %s"
              .formatted(chosen.numElements(), idsName, shares, weightsName, topK));
    }
    for (int k = 0; k < shares; k++) {
      if (idAt(chosen, k) < -1 || idAt(chosen, k) >= experts) {
        throw new IllegalArgumentException(
            "The column '%s' chooses expert %s, but the ids are 0 to %s, or -1 for none"
                .formatted(idsName, idAt(chosen, k), experts - 1));
      }
    }
  }

  /** A null or missing id is -1, and a null weight is NaN. */
  void read(InternalRow row, ByteBuffer idsOut, ByteBuffer weightsOut, int at) {
    ArrayData chosen = row.getArray(ids);
    ArrayData shares = row.getArray(weights);
    for (int k = 0; k < topK; k++) {
      idsOut.putInt(at + 4 * k, (int) idAt(chosen, k));
      weightsOut.putFloat(
          at + 4 * k,
          k >= shares.numElements()
              ? 0
              : shares.isNullAt(k)
                  ? Float.NaN
                  : doubleWeights ? (float) shares.getDouble(k) : shares.getFloat(k));
    }
  }
}
