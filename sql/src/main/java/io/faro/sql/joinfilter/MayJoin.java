package io.faro.sql.joinfilter;

import io.faro.sql.compat.BaseExpression;
import io.faro.sql.compat.Nodes;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.joinfilter.keys.KeySupplier;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.ObjectType;
import org.jspecify.annotations.Nullable;

/** False if a row's key is certainly not among those that {@link CollectKeys} has gathered. */
public final class MayJoin extends BaseExpression {
  private static final long serialVersionUID = 1;

  private final Expression key;
  private final Expression filter;
  private final KeyProbe.Mode mode;
  private transient @Nullable KeyProbe interpreted;

  /** {@code filter} is a subquery, which Spark has run before it evaluates this. */
  public MayJoin(Expression key, Expression filter, KeyProbe.Mode mode) {
    this.key = key;
    this.filter = filter;
    this.mode = mode;
  }

  Expression key() {
    return key;
  }

  KeyProbe.Mode mode() {
    return mode;
  }

  Expression filter() {
    return filter;
  }

  Expression withFilter(Expression other) {
    return new MayJoin(key, other, mode);
  }

  /** The same test for executors, which cannot read the driver's disk. */
  Expression withKeysAttached() {
    return withFilter(new Literal(keys(), new ObjectType(KeySupplier.class)));
  }

  /** Null if every row passes. */
  @Nullable KeySupplier keys() {
    if (filter instanceof DynamicPruningExpression) {
      return null; // Spark has not broadcast the source after all.
    }
    Object value = filter.eval(InternalRow.empty());
    return value instanceof byte[] result ? StoredFilter.of(result) : (KeySupplier) value;
  }

  private @Nullable KeyProbe newProbe() {
    KeySupplier keys = keys();
    return keys == null ? null : new KeyProbe(keys, mode);
  }

  @Override
  public Object eval(InternalRow row) {
    if (interpreted == null) {
      interpreted = newProbe();
    }
    KeyProbe probe = interpreted;
    if (probe == null || !probe.getAsBoolean()) {
      return true;
    }
    return key.eval(row) instanceof Number value
        ? probe.test(value.longValue())
        : probe.passesNull();
  }

  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode result) {
    String passAll = "boolean " + result.value() + " = true;\n";
    KeyProbe probe = newProbe();
    if (probe == null) {
      return Nodes.condition(passAll, result);
    }
    ExprCode value = key.genCode(context);
    return Nodes.condition(
        passAll
            + "if (%s.getAsBoolean()) {\n%s\n%s = %s ? %s : %s.test((long) (%s));\n}"
                .formatted(
                    field(context, BooleanSupplier.class, probe),
                    value.code(),
                    result.value(),
                    value.isNull(),
                    probe.passesNull(),
                    field(context, LongPredicate.class, probe),
                    value.value()),
        result);
  }

  /** A field of the generated class, which saves each row a look-up and a cast. */
  private static <T> String field(CodegenContext context, Class<T> type, T value) {
    String reference = context.addReferenceObj("joinFilter", value, type.getName());
    return context.addMutableState(
        type.getName(), "joinFilter", name -> name + " = " + reference + ";", true, true);
  }

  @Override
  public String prettyName() {
    return "faro_may_join";
  }

  @Override
  public String toString() {
    return "%s(%s, %s".formatted(prettyName(), key, filter)
        + (mode == KeyProbe.Mode.NEVER_PAUSES ? ", never pauses)" : ")");
  }

  @Override
  public DataType dataType() {
    return DataTypes.BooleanType;
  }

  @Override
  public boolean nullable() {
    return false;
  }

  @Override
  public List<Object> fields() {
    return List.of(key, filter, mode);
  }
}
