package io.faro.moe.spark;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Finds columns by name, as Spark's analyser would. */
record Columns(StructType schema, boolean caseSensitive) {
  private boolean matches(String name, int index) {
    String own = schema.fields()[index].name();
    return caseSensitive ? own.equals(name) : own.equalsIgnoreCase(name);
  }

  int indexOf(String name) {
    int[] found =
        IntStream.range(0, schema.fields().length).filter(i -> matches(name, i)).toArray();
    if (found.length != 1) {
      throw new IllegalArgumentException(
          "There are %s columns named '%s' among %s, and the MoE stage needs one"
              .formatted(found.length, name, Arrays.toString(schema.fieldNames())));
    }
    return found[0];
  }

  DataType typeOf(String name) {
    return schema.fields()[indexOf(name)].dataType();
  }

  /** The type of an array column's elements, or the null type. */
  DataType elementsOf(String name) {
    return typeOf(name) instanceof ArrayType array ? array.elementType() : DataTypes.NullType;
  }

  IllegalArgumentException wrongType(String name, String allowed) {
    return new IllegalArgumentException(
        "The column '%s' is %s, but it must be %s"
            .formatted(name, typeOf(name).simpleString(), allowed));
  }

  Columns plus(String name, DataType type) {
    if (IntStream.range(0, schema.fields().length).anyMatch(i -> matches(name, i))) {
      throw new IllegalArgumentException(
          "There is a column '"
              + name
              + "' already. Give the MoE stage another name for its result");
    }
    return new Columns(schema.add(name, type), caseSensitive);
  }
}
