package io.faro.sql.plan;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import java.time.DayOfWeek;
import java.time.Month;
import java.time.Year;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.BinaryExpression;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.DayOfMonth;
import org.apache.spark.sql.catalyst.expressions.Divide;
import org.apache.spark.sql.catalyst.expressions.EndsWith;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Length;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Lower;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.Pmod;
import org.apache.spark.sql.catalyst.expressions.Quarter;
import org.apache.spark.sql.catalyst.expressions.RaiseError;
import org.apache.spark.sql.catalyst.expressions.Remainder;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.catalyst.expressions.StringRPad;
import org.apache.spark.sql.catalyst.expressions.StringTrim;
import org.apache.spark.sql.catalyst.expressions.StringTrimLeft;
import org.apache.spark.sql.catalyst.expressions.StringTrimRight;
import org.apache.spark.sql.catalyst.expressions.Substring;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.Upper;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedGenerator;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ObjectConsumer;
import org.apache.spark.sql.catalyst.plans.logical.ObjectProducer;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.ScriptTransformation;
import org.apache.spark.sql.catalyst.plans.logical.TypedFilter;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.aggregate.TypedAggregateExpression;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;

/** Says which expressions may be moved, repeated or skipped. */
public final class Expressions {
  /** Types whose values are equal only if their bytes are, unlike floats and collated strings. */
  private static final List<DataType> EXACT_TYPES =
      List.of(DataTypes.BooleanType, DataTypes.StringType, DataTypes.BinaryType);

  private static final List<DataType> INTEGER_TYPES =
      List.of(
          DataTypes.ByteType,
          DataTypes.ShortType,
          DataTypes.IntegerType,
          DataTypes.LongType,
          DataTypes.DateType,
          DataTypes.TimestampType,
          DataTypes.TimestampNTZType);

  private static final List<Class<?>> NEVER_FAILING =
      List.of(
          AttributeReference.class,
          Literal.class,
          GetStructField.class,
          BinaryComparison.class,
          And.class,
          Or.class,
          Not.class,
          IsNull.class,
          IsNotNull.class,
          In.class,
          InSet.class,
          Coalesce.class,
          If.class,
          CaseWhen.class,
          StartsWith.class,
          EndsWith.class,
          Contains.class,
          Substring.class,
          Upper.class,
          Lower.class,
          Length.class,
          StringTrim.class,
          StringTrimLeft.class,
          StringTrimRight.class,
          StringRPad.class,
          Year.class,
          Quarter.class,
          Month.class,
          DayOfMonth.class,
          DayOfWeek.class,
          UnscaledValue.class,
          XxHash64.class);

  private static final List<Class<?>> USER_CODE =
      List.of(
          CollectMetrics.class,
          ObjectConsumer.class,
          ObjectProducer.class,
          TypedFilter.class,
          ScriptTransformation.class,
          LogicalRDD.class);

  private Expressions() {}

  /** Whether Spark holds the type's values as Java's integers. */
  public static boolean isInteger(DataType type) {
    return INTEGER_TYPES.contains(type);
  }

  public static boolean hasExactEquality(DataType type) {
    return isInteger(type) || type instanceof DecimalType || EXACT_TYPES.contains(type);
  }

  /**
   * Whether an expression depends on its row alone, and raises no error for any row. It can then
   * run on rows that the query would never have given it.
   */
  public static boolean neverFails(Expression expression) {
    return neverFailsItself(expression)
        && Trees.children(expression).stream().allMatch(Expressions::neverFails);
  }

  /** The same for the top of an expression, without its children. */
  public static boolean neverFailsItself(Expression expression) {
    if (expression instanceof Cast cast) {
      DataType from = cast.child().dataType();
      return from instanceof NumericType
          && (cast.dataType() instanceof NumericType || cast.dataType() instanceof StringType)
          && (Cast.canUpCast(from, cast.dataType()) || cast.dataType() instanceof DoubleType);
    } else if (expression instanceof Remainder || expression instanceof Pmod) {
      return ((BinaryExpression) expression).right() instanceof Literal divisor
          && divisor.dataType() instanceof IntegralType
          && divisor.value() instanceof Number number
          && number.longValue() > 0;
    } else if (expression instanceof Add
        || expression instanceof Subtract
        || expression instanceof Multiply) {
      return cannotOverflow((BinaryArithmetic) expression);
    } else if (expression instanceof Divide divide) {
      return divide.right() instanceof Literal divisor
          && divisor.value() instanceof Decimal number
          && !number.isZero()
          && cannotOverflow(divide);
    } else if (expression instanceof Like like) {
      return like.right() instanceof Literal pattern
          && String.valueOf(pattern.value()).indexOf(like.escapeChar()) < 0;
    } else if (expression instanceof StaticInvoke call) {
      return call.functionName().equals("readSidePadding"); // Spark adds it to CHAR columns.
    }
    return NEVER_FAILING.stream().anyMatch(type -> type.isInstance(expression));
  }

  /** Spark makes a decimal result wide enough for any operands, until it reaches its widest. */
  private static boolean cannotOverflow(BinaryArithmetic operation) {
    DataType type = operation.dataType();
    return type instanceof DecimalType decimal
        ? decimal.precision() < DecimalType.MAX_PRECISION()
        : type instanceof DoubleType
            || (type instanceof IntegralType && operation.evalMode().equals(EvalMode.LEGACY()));
  }

  /** Whether it may run on other rows, or on fewer, without anybody counting. It may still fail. */
  public static boolean isPure(Expression expression) {
    return expression.deterministic() && !hasEffects(expression);
  }

  /** Whether users may count on it running for every row, for its effects or for its error. */
  public static boolean hasEffects(Expression expression) {
    return expression.exists(
        part ->
            part instanceof RaiseError
                || part instanceof UserDefinedExpression
                || part instanceof Invoke);
  }

  public static boolean hasEffects(LogicalPlan plan) {
    return Trees.expressions(plan).stream().anyMatch(Expressions::hasEffects);
  }

  /** Whether a node may count its rows, in observed metrics or in the accumulators of user code. */
  public static boolean mayCountRows(LogicalPlan plan) {
    if (plan instanceof InMemoryRelation cached) {
      return Operators.logicalPlanOf(cached.cachedPlan())
          .map(inner -> new PlanNode(inner, null).all())
          .map(nodes -> nodes.stream().anyMatch(node -> mayCountRows(node.plan)))
          .orElse(true);
    }
    return USER_CODE.stream().anyMatch(type -> type.isInstance(plan))
        || Trees.expressions(plan).stream()
            .anyMatch(
                expression ->
                    !expression.deterministic()
                        || expression.exists(
                            part ->
                                part instanceof UserDefinedExpression
                                    || part instanceof UserDefinedGenerator
                                    || part instanceof TypedAggregateExpression));
  }

  /**
   * Whether a node's result depends on how its input is partitioned and ordered, as with a seeded
   * sample. Both rules change that, so they leave everything below such a node alone.
   */
  public static boolean dependsOnRowPositions(LogicalPlan plan) {
    return plan instanceof Sample
        || !Trees.expressions(plan).stream().allMatch(Expression::deterministic);
  }

  /**
   * For an aggregate function. A floating-point sum rounds by its order, and equal strings of a
   * collation can differ.
   */
  public static boolean ignoresOrder(Expression function) {
    if (function instanceof Average average) {
      // Small integers are summed as doubles, which is exact.
      DataType input = average.child().dataType();
      return input instanceof DecimalType
          || average.child() instanceof UnscaledValue
          || (input instanceof IntegralType && input.defaultSize() <= Integer.BYTES);
    }
    return (function instanceof Count
            || function instanceof Sum
            || function instanceof Min
            || function instanceof Max)
        && Expressions.hasExactEquality(function.dataType());
  }
}
