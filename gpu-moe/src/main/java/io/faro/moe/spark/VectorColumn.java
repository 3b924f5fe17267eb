package io.faro.moe.spark;

import io.faro.moe.backend.Encoding;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Converts between a column's vectors and a device's rows, with no object for any element. */
record VectorColumn(String name, int index, Form form, int hidden) implements Serializable {
  // An ML vector is a struct of its kind, and of the size, indices and values that its kind needs.
  private static final int ML_FIELDS = 4;
  private static final byte ML_DENSE = 1;

  enum Form {
    FLOATS,
    DOUBLES,
    ML_VECTOR,
    PACKED_BF16
  }

  static VectorColumn of(Columns columns, String name, int hidden) {
    DataType type = columns.typeOf(name);
    Form form;
    if (columns.elementsOf(name).equals(DataTypes.FloatType)) {
      form = Form.FLOATS;
    } else if (columns.elementsOf(name).equals(DataTypes.DoubleType)) {
      form = Form.DOUBLES;
    } else if (type.equals(DataTypes.BinaryType)) {
      form = Form.PACKED_BF16;
    } else if (type.getClass()
        .getName()
        .matches("org\\.apache\\.spark\\.(ml|mllib)\\.linalg\\.VectorUDT")) {
      form = Form.ML_VECTOR; // By name, so that Faro needs no MLlib.
    } else {
      throw columns.wrongType(
          name, "array<float>, array<double>, an ML vector, or binary with packed bf16");
    }
    return new VectorColumn(name, columns.indexOf(name), form, hidden);
  }

  boolean isNull(InternalRow row) {
    return row.isNullAt(index);
  }

  void check(InternalRow row) {
    int length =
        switch (form) {
          case FLOATS, DOUBLES -> row.getArray(index).numElements();
          case PACKED_BF16 -> row.getBinary(index).length;
          case ML_VECTOR -> {
            InternalRow vector = row.getStruct(index, ML_FIELDS);
            yield vector.getByte(0) == ML_DENSE
                ? vector.getArray(3).numElements()
                : vector.getInt(1);
          }
        };
    int wanted = form == Form.PACKED_BF16 ? 2 * hidden : hidden;
    if (length != wanted) {
      throw new IllegalArgumentException(
          "The column '%s' has a vector of %s%s, but the MoE layer needs %s"
              .formatted(name, length, form == Form.PACKED_BF16 ? " bytes" : " values", wanted));
    }
  }

  /** A null element counts as NaN. */
  void read(InternalRow row, Encoding type, ByteBuffer out, int at) {
    switch (form) {
      case FLOATS, DOUBLES -> put(row.getArray(index), form == Form.FLOATS, type, out, at);
      case PACKED_BF16 ->
          convert(
              ByteBuffer.wrap(row.getBinary(index)).order(ByteOrder.LITTLE_ENDIAN),
              0,
              Encoding.BF16,
              out,
              at,
              type);
      case ML_VECTOR -> {
        InternalRow vector = row.getStruct(index, ML_FIELDS);
        ArrayData values = vector.getArray(3);
        if (vector.getByte(0) == ML_DENSE) {
          put(values, false, type, out, at);
        } else {
          ArrayData indices = vector.getArray(2);
          out.put(at, new byte[hidden * type.bytes]);
          for (int i = 0; i < values.numElements(); i++) {
            type.put(
                out,
                at + Objects.checkIndex(indices.getInt(i), hidden) * type.bytes,
                (float) values.getDouble(i));
          }
        }
      }
    }
  }

  private void put(ArrayData values, boolean floats, Encoding type, ByteBuffer out, int at) {
    float[] all = floats ? values.toFloatArray() : new float[hidden];
    for (int i = 0; i < hidden; i++) {
      if (values.isNullAt(i)) {
        all[i] = Float.NaN;
      } else if (!floats) {
        all[i] = (float) values.getDouble(i);
      }
    }
    type.putAll(out, at, all);
  }

  private void convert(
      ByteBuffer in, int from, Encoding given, ByteBuffer out, int at, Encoding wanted) {
    if (given == wanted) {
      out.put(at, in, from, hidden * given.bytes);
      return;
    }
    for (int i = 0; i < hidden; i++) {
      wanted.put(out, at + i * wanted.bytes, given.get(in, from + i * given.bytes));
    }
  }

  /** A value of this column's type, as Spark holds it, from a row of the device. */
  Object write(Encoding type, byte[] row) {
    ByteBuffer in = ByteBuffer.wrap(row).order(ByteOrder.LITTLE_ENDIAN);
    if (form == Form.PACKED_BF16) {
      byte[] packed = new byte[2 * hidden];
      convert(
          in, 0, type, ByteBuffer.wrap(packed).order(ByteOrder.LITTLE_ENDIAN), 0, Encoding.BF16);
      return packed;
    }
    float[] floats = type.getAll(in);
    if (form == Form.FLOATS) {
      return UnsafeArrayData.fromPrimitiveArray(floats);
    }
    double[] doubles = new double[hidden];
    Arrays.setAll(doubles, i -> floats[i]);
    ArrayData array = UnsafeArrayData.fromPrimitiveArray(doubles);
    return form == Form.DOUBLES
        ? array
        : new GenericInternalRow(new @Nullable Object[] {ML_DENSE, null, null, array});
  }
}
