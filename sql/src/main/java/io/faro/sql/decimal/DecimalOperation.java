package io.faro.sql.decimal;

import io.faro.sql.compat.BaseExpression;
import io.faro.sql.compat.Nodes;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Divide;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;

/**
 * One of Spark's four operations on decimals. {@link Unscaled} computes what it can, and Spark's
 * own expression the rest, with all its errors.
 */
public final class DecimalOperation extends BaseExpression {
  private static final long serialVersionUID = 1;

  private interface Method {
    @Nullable Decimal apply(Decimal left, Decimal right, int precision, int scale);
  }

  /** Each has the name of its method. */
  enum Kind {
    ADD(Add.class, Unscaled::add),
    SUBTRACT(Subtract.class, Unscaled::subtract),
    MULTIPLY(Multiply.class, Unscaled::multiply),
    DIVIDE(Divide.class, Unscaled::divide);

    private final Class<?> stock;

    @SuppressWarnings("ImmutableEnumChecker") // They have no state.
    private final Method method;

    Kind(Class<?> stock, Method method) {
      this.stock = stock;
      this.method = method;
    }

    static Optional<Kind> of(Expression expression) {
      return Stream.of(values()).filter(kind -> kind.stock == expression.getClass()).findFirst();
    }
  }

  /** Spark's operation on the two fields of a row. */
  public record Stock(BinaryArithmetic operation) implements Serializable {
    public @Nullable Decimal apply(Decimal left, Decimal right) {
      return (Decimal) operation.eval(new GenericInternalRow(new Object[] {left, right}));
    }
  }

  private final Stock stock;
  private final Expression left;
  private final Expression right;
  private final Kind kind;
  private final DecimalType type;

  public DecimalOperation(Stock stock, Expression left, Expression right) {
    this.stock = stock;
    this.left = left;
    this.right = right;
    kind = Kind.of(stock.operation).orElseThrow();
    type = (DecimalType) stock.operation.dataType();
  }

  static DecimalOperation of(BinaryArithmetic operation) {
    Iterator<Integer> fields = List.of(0, 1).iterator();
    Expression bound =
        operation.mapChildren(
            operand -> new BoundReference(fields.next(), operand.dataType(), operand.nullable()));
    return new DecimalOperation(
        new Stock((BinaryArithmetic) bound), operation.left(), operation.right());
  }

  /** Spark computes a divisor first, and the other operand only if that leaves the result open. */
  private boolean divides() {
    return kind == Kind.DIVIDE;
  }

  private boolean zeroGivesNull() {
    return divides() && !stock.operation.evalMode().equals(EvalMode.ANSI());
  }

  @Override
  public @Nullable Object eval(InternalRow row) {
    Decimal first = (Decimal) (divides() ? right : left).eval(row);
    Decimal second =
        first == null || (zeroGivesNull() && first.isZero())
            ? null
            : (Decimal) (divides() ? left : right).eval(row);
    if (first == null || second == null) {
      return null;
    }
    Decimal a = divides() ? second : first;
    Decimal b = divides() ? first : second;
    Decimal result = kind.method.apply(a, b, type.precision(), type.scale());
    return result == null ? stock.apply(a, b) : result;
  }

  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode result) {
    ExprCode a = left.genCode(context);
    ExprCode b = right.genCode(context);
    ExprCode first = divides() ? b : a;
    ExprCode second = divides() ? a : b;
    String operands = a.value() + ", " + b.value();
    return Nodes.code(
        """
        Decimal %1$s = null;
        %3$s
        if (!%4$s) {
          %5$s
          if (!%6$s) {
            %1$s = %7$s;
            if (%1$s == null) %1$s = %8$s;
          }
        }
        boolean %2$s = %1$s == null;
        """
            .formatted(
                result.value(),
                result.isNull(),
                first.code(),
                zeroGivesNull()
                    ? "(%s || %s.isZero())".formatted(first.isNull(), first.value())
                    : first.isNull(),
                second.code(),
                second.isNull(),
                "%s.%s(%s, %s, %s)"
                    .formatted(
                        Unscaled.class.getName(),
                        prettyName(),
                        operands,
                        type.precision(),
                        type.scale()),
                "%s.apply(%s)"
                    .formatted(
                        context.addReferenceObj("stock", stock, Stock.class.getCanonicalName()),
                        operands)),
        result);
  }

  @Override
  public boolean nullable() {
    return stock.operation.nullable();
  }

  @Override
  public DataType dataType() {
    return type;
  }

  @Override
  public String prettyName() {
    return kind.name().toLowerCase(Locale.ROOT);
  }

  @Override
  public String toString() {
    return "faro_" + prettyName() + "(" + left + ", " + right + ")";
  }

  @Override
  public List<Object> fields() {
    return List.of(stock, left, right);
  }
}
