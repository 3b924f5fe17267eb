package io.faro.spark.compat;

import java.lang.reflect.Field;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** The private fields of Spark SQL's serializer for rows. */
public record RowSerializerFields(int fields, @Nullable SQLMetric dataSize) {
  static final String COUNT_FIELD = "numFields";
  static final String DATA_SIZE_FIELD = "dataSize";
  static final String SERIALIZER = "org.apache.spark.sql.execution.UnsafeRowSerializer";

  /** Compares names, so that an application without Spark SQL never loads its classes. */
  public static boolean isUsedBy(Serializer serializer) {
    return serializer.getClass().getName().equals(SERIALIZER) && Platform.unaligned();
  }

  public static RowSerializerFields of(Serializer serializer) {
    return new RowSerializerFields(
        (Integer) SparkInternals.read(Fields.COUNT, serializer),
        (SQLMetric) SparkInternals.read(Fields.DATA_SIZE, serializer));
  }

  /** Adaptive execution plans by this figure. */
  public void addDataSize(long bytes) {
    if (dataSize != null) {
      dataSize.add(bytes);
    }
  }

  private static final class Fields {
    static final Field COUNT = SparkInternals.field(UnsafeRowSerializer.class, COUNT_FIELD);
    static final Field DATA_SIZE = SparkInternals.field(UnsafeRowSerializer.class, DATA_SIZE_FIELD);
  }
}
