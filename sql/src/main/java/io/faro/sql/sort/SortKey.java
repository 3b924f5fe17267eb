package io.faro.sql.sort;

import io.faro.sql.compat.Nodes;
import io.faro.sql.operator.StepInputs;
import io.faro.sql.rows.FieldType;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.KnownFloatingPointNormalized;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** One column by which rows are sorted. */
public record SortKey(int ordinal, boolean isDescending, boolean nullsFirst)
    implements Serializable {
  public static final String UNKNOWN_TYPE =
      "a key has a type that only Spark can compare, such as an array";

  public static SortKey ascending(int ordinal) {
    return new SortKey(ordinal, false, true);
  }

  /** Empty if Faro cannot compare one of the keys. */
  public static Optional<List<SortKey>> of(List<SortOrder> orders, StepInputs inputs) {
    List<SortKey> keys = new ArrayList<>();
    return orders.stream()
            .allMatch(
                order ->
                    add(
                        order.child(),
                        !order.isAscending(),
                        order.nullOrdering() instanceof NullsFirst$,
                        inputs,
                        keys))
        ? Optional.of(keys)
        : Optional.empty();
  }

  /** For keys of which only equality matters. */
  public static Optional<List<SortKey>> ofValues(List<Expression> values, StepInputs inputs) {
    List<SortKey> keys = new ArrayList<>();
    return values.stream().allMatch(value -> add(value, false, true, inputs, keys))
        ? Optional.of(keys)
        : Optional.empty();
  }

  /**
   * Without the step by which Spark makes equal floating-point numbers alike. Faro compares them as
   * equal anyway.
   */
  static Expression plain(Expression key) {
    return key instanceof KnownFloatingPointNormalized known
            && known.child() instanceof NormalizeNaNAndZero normal
        ? normal.child()
        : key;
  }

  private static boolean add(
      Expression key,
      boolean isDescending,
      boolean nullsFirst,
      StepInputs inputs,
      List<SortKey> keys) {
    DataType type = key.dataType();
    if (FieldType.isComparable(type)) {
      return keys.add(new SortKey(inputs.of(plain(key)), isDescending, nullsFirst));
    } else if (type instanceof StringType) {
      return add(Nodes.collationKey(key), isDescending, nullsFirst, inputs, keys);
    } else if (type instanceof StructType struct) {
      // Within a struct, null is the least value.
      return add(
              Nodes.nullUnless(new IsNotNull(key), Nodes.literal(true)),
              isDescending,
              nullsFirst,
              inputs,
              keys)
          && IntStream.range(0, struct.length())
              .allMatch(
                  i ->
                      add(
                          new GetStructField(key, i, Option.empty()),
                          isDescending,
                          !isDescending,
                          inputs,
                          keys));
    }
    return type instanceof NullType;
  }
}
