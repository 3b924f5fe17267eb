package io.faro.sql.partial;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Remainder;
import org.apache.spark.sql.catalyst.expressions.ShiftRight;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.LongType;

/**
 * An aggregate function as partial functions and their merging. Its result has the type of Spark's,
 * and its partial results cannot overflow.
 *
 * @param merge gets the columns of the partial results
 */
public record TwoSteps(
    List<AggregateExpression> partials, Function<List<Expression>, Expression> merge) {
  private static final int HALF_OF_A_LONG = 32;

  /** Spark gives a sum this many digits more than its values. */
  private static final int DIGITS_OF_A_COUNT = 10;

  /** Empty if the two steps could give another result, or would need a sort. */
  public static Optional<TwoSteps> of(AggregateExpression call, boolean isNative) {
    AggregateFunction function = call.aggregateFunction();
    if (call.isDistinct()
        || !Expressions.ignoresOrder(function)
        || !Expressions.isPure(call)
        // Spark computes an argument that several functions share before it tests their filters.
        || (call.filter().isDefined() && !neverFails(call))) {
      return Optional.empty();
    }
    Function<AggregateFunction, AggregateExpression> partial =
        step -> step.toAggregateExpression(false, call.filter());
    if (function instanceof Count) {
      return Optional.of(
          new TwoSteps(List.of(partial.apply(function)), parts -> total(parts.get(0))));
    }
    Expression value = Trees.<Expression>children(function).get(0);
    if (function instanceof Min || function instanceof Max) {
      return Optional.of(
              new TwoSteps(
                  List.of(partial.apply(function)),
                  parts ->
                      ((AggregateFunction) function.mapChildren(child -> parts.get(0)))
                          .toAggregateExpression()))
          .filter(steps -> UnsafeRow.isMutable(function.dataType()));
    } else if (value.dataType() instanceof DecimalType decimal
        && decimal.precision() + DIGITS_OF_A_COUNT > DecimalType.MAX_PRECISION()) {
      return Optional.empty();
    } else if (function instanceof Average average) {
      // Comet has no form of the division that ends Spark's average of wide decimals.
      return function.equals(new Average(value))
              && !(isNative && value.dataType() instanceof DecimalType)
          ? Optional.of(average(average, partial))
          : Optional.empty();
    }
    // Neither try_sum, nor a view's sum that treats overflow otherwise than the session does.
    return function.equals(new Sum(value)) ? Optional.of(sum(value, partial)) : Optional.empty();
  }

  private static TwoSteps sum(
      Expression value, Function<AggregateFunction, AggregateExpression> partial) {
    if (value.dataType() instanceof LongType && !isSmall(value) && SQLConf.get().ansiEnabled()) {
      // A group that the query drops later must not overflow, so each half is summed by itself.
      Expression half = Nodes.literal(1L << HALF_OF_A_LONG);
      Expression low = new Remainder(value, half);
      Expression high = new ShiftRight(new Subtract(value, low), Nodes.literal(HALF_OF_A_LONG));
      return new TwoSteps(
          List.of(partial.apply(new Sum(high)), partial.apply(new Sum(low))),
          parts -> new Add(new Multiply(summed(parts.get(0)), half), summed(parts.get(1))));
    }
    Sum whole = new Sum(value);
    return new TwoSteps(
        List.of(partial.apply(whole)), parts -> Nodes.cast(summed(parts.get(0)), whole.dataType()));
  }

  private static boolean isSmall(Expression value) {
    return value instanceof UnscaledValue unscaled
        && ((DecimalType) unscaled.child().dataType()).precision() < DIGITS_OF_A_COUNT;
  }

  private static TwoSteps average(
      Average average, Function<AggregateFunction, AggregateExpression> partial) {
    Expression value = average.child();
    Sum sum =
        new Sum(
            value.dataType() instanceof DecimalType
                ? value
                : Nodes.cast(value, DataTypes.DoubleType));
    return new TwoSteps(
        List.of(partial.apply(sum), partial.apply(Nodes.count(value))),
        parts ->
            Nodes.averageOf(
                average, Nodes.cast(summed(parts.get(0)), sum.dataType()), total(parts.get(1))));
  }

  private static Expression summed(Expression partial) {
    return new Sum(partial).toAggregateExpression();
  }

  /** A count of no rows is 0. */
  private static Expression total(Expression counts) {
    return Nodes.coalesce(summed(counts), Nodes.literal(0L));
  }

  /** Whether its filter and its arguments may be computed for any row. */
  public static boolean neverFails(AggregateExpression call) {
    return call.filter().forall(Expressions::neverFails)
        && Trees.<Expression>children(call.aggregateFunction()).stream()
            .allMatch(Expressions::neverFails);
  }

  /** Whether a function's result stays the same if some of its rows come twice. */
  public static boolean ignoresRepeats(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return Expressions.isPure(call)
        && Expressions.ignoresOrder(function)
        && (call.isDistinct() || function instanceof Min || function instanceof Max);
  }

  /** Whether a row of nulls adds nothing to a function. */
  public static boolean ignoresNulls(AggregateExpression call) {
    return call.filter().isEmpty()
        && Trees.<Expression>children(call.aggregateFunction()).stream()
            .allMatch(TwoSteps::keepsNull);
  }

  private static boolean keepsNull(Expression value) {
    return value instanceof Attribute
        || ((value instanceof UnscaledValue
                || value instanceof Cast
                || value instanceof BinaryArithmetic)
            && Trees.children(value).stream().anyMatch(TwoSteps::keepsNull));
  }

  /** The distinct calls among an aggregate's results. */
  public static List<AggregateExpression> callsOf(Aggregate aggregate) {
    Map<Expression, AggregateExpression> calls = new LinkedHashMap<>();
    for (Expression result : Trees.results(aggregate)) {
      for (Expression part : Trees.descendants(result)) {
        if (part instanceof AggregateExpression call) {
          calls.putIfAbsent(call.canonicalized(), call);
        }
      }
    }
    return List.copyOf(calls.values());
  }

  /** Why {@link #of} has refused a function, for users. */
  public static String whyNot(AggregateExpression call) {
    return "`%s` of these values could give another result in two steps"
        .formatted(call.aggregateFunction().prettyName());
  }
}
