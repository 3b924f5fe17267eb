package io.faro.sql.aggregate;

import io.faro.sql.compat.AggregateStep;
import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.operator.StepInputs;
import io.faro.sql.plan.Expressions;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.RowType;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.MaxBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.MinBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegralType;
import org.jspecify.annotations.Nullable;

/** Finds the accumulator for one of Spark's aggregate functions. */
public final class Accumulators {
  private final AggregateExpression call;
  private final ToIntFunction<Expression> inputs;

  private Accumulators(AggregateExpression call, ToIntFunction<Expression> inputs) {
    this.call = call;
    this.inputs = inputs;
  }

  /** Empty if Faro does not have the function for these types. */
  public static Optional<Accumulator> of(AggregateExpression call, StepInputs inputs) {
    return new Accumulators(call, inputs::of).find();
  }

  /** For rows whose buffer starts at this ordinal. */
  static Optional<Accumulator> merging(AggregateExpression call, int buffer) {
    return new Accumulators(call, value -> Accumulator.NONE)
        .find()
        .map(accumulator -> accumulator.merging(buffer));
  }

  public static String unknown(AggregateExpression call) {
    return "Faro has no `"
        + call.aggregateFunction().prettyName()
        + "` of its own for these values";
  }

  /**
   * Whether Spark's sum of decimals has fewer than ten digits to spare, so that overflow depends on
   * the order of the values.
   */
  public static boolean mayOverflow(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return (function instanceof Sum || function instanceof Average)
        && argument(function, 0).dataType() instanceof DecimalType type
        && type.precision() + 10 > DecimalType.MAX_PRECISION();
  }

  /** Whether the result could change if a group's rows were combined in several parts. */
  static boolean dependsOnParts(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return mayOverflow(call)
        || ((function instanceof Sum || function instanceof Average)
            && !Expressions.ignoresOrder(function));
  }

  private static Expression argument(AggregateFunction function, int index) {
    return Trees.<Expression>children(function).get(index);
  }

  /** A version of Spark whose buffer differs keeps the function. */
  private Optional<Accumulator> find() {
    List<FieldType> buffer = RowType.of(AggregateStep.buffer(call.aggregateFunction())).fields();
    return Optional.ofNullable(forFunction(call.aggregateFunction()))
        .filter(accumulator -> accumulator.buffer().equals(buffer));
  }

  private @Nullable Accumulator forFunction(AggregateFunction function) {
    if (function instanceof Count) {
      return count(
          Trees.<Expression>children(function).stream().filter(Expression::nullable).toList());
    } else if (function instanceof Sum || function instanceof Average) {
      return sum((DeclarativeAggregate) function, argument(function, 0));
    } else if (function instanceof Min || function instanceof Max) {
      return extreme(function instanceof Max, argument(function, 0), null);
    } else if (function instanceof MinBy || function instanceof MaxBy) {
      return extreme(function instanceof MaxBy, argument(function, 1), argument(function, 0));
    } else if (function instanceof First first) {
      return firstOrLast(false, first.child(), first.ignoreNulls());
    }
    return function instanceof Last last
        ? firstOrLast(true, last.child(), last.ignoreNulls())
        : null;
  }

  /** The column of a value, which is null where the call's filter drops the row. */
  private int filtered(Expression value) {
    return inputs.applyAsInt(
        call.filter().isDefined() ? Nodes.nullUnless(call.filter().get(), value) : value);
  }

  private Accumulator count(List<Expression> values) {
    if (values.isEmpty() && call.filter().isEmpty()) {
      return new Counting(Accumulator.NONE, false);
    } else if (values.size() == 1 && FieldType.of(values.get(0).dataType()).isWord()) {
      return new Counting(filtered(values.get(0)), false);
    }
    Expression yes = Nodes.literal(true);
    return new Counting(
        filtered(
            values.stream()
                .<Expression>map(IsNotNull::new)
                .reduce(And::new)
                .map(all -> Nodes.nullUnless(all, yes))
                .orElse(yes)),
        false);
  }

  private @Nullable Accumulator sum(DeclarativeAggregate function, Expression value) {
    DataType type = value.dataType();
    boolean isAverage = function instanceof Average;
    List<Attribute> buffer = AggregateStep.buffer(function);
    if (type instanceof DecimalType given
        && buffer.get(0).dataType() instanceof DecimalType sum
        && sum.scale() == given.scale()) {
      return new DecimalSum(
          filtered(value),
          Accumulator.NONE,
          isAverage,
          DecimalSum.Range.of(sum),
          Trees.bound(function.evaluateExpression(), buffer));
    } else if (type instanceof IntegralType && !isAverage) {
      return new LongSum(filtered(value), overflowOf(function));
    } else if (type instanceof IntegralType
        || type instanceof DoubleType
        || type instanceof FloatType) {
      return new DoubleSum(
          filtered(type instanceof FloatType ? Nodes.cast(value, DataTypes.DoubleType) : value),
          Accumulator.NONE,
          isAverage);
    }
    return null;
  }

  private static @Nullable Expression overflowOf(DeclarativeAggregate sum) {
    return Trees.descendants(AggregateStep.merging(sum).get(0)).stream()
        .filter(part -> part instanceof Add add && add.evalMode().equals(EvalMode.ANSI()))
        .findFirst()
        .map(add -> add.mapChildren(operand -> Nodes.literal(Long.MAX_VALUE)))
        .orElse(null);
  }

  /** Spark computes a payload only for the rows that it takes. */
  private @Nullable Accumulator extreme(
      boolean isGreatest, Expression key, @Nullable Expression payload) {
    if (!FieldType.isComparable(key.dataType())
        || (payload != null && !Expressions.neverFails(payload))) {
      return null;
    }
    return new Extreme(
        isGreatest ? 1 : -1,
        filtered(key),
        cell(key),
        payload == null ? Accumulator.NONE : inputs.applyAsInt(payload),
        payload == null ? null : cell(payload));
  }

  /** Spark computes no value after the first. */
  private @Nullable Accumulator firstOrLast(boolean isLast, Expression value, boolean skipsNulls) {
    if (!isLast && !Expressions.neverFails(value)) {
      return null;
    }
    int conditions =
        call.filter().isDefined() && !skipsNulls
            ? inputs.applyAsInt(call.filter().get())
            : Accumulator.NONE;
    return new FirstOrLast(isLast, filtered(value), cell(value), conditions, skipsNulls);
  }

  private static Cell cell(Expression value) {
    return new Cell(FieldType.of(value.dataType()));
  }
}
