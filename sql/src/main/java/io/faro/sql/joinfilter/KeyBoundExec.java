package io.faro.sql.joinfilter;

import io.faro.sql.compat.BaseSubquery;
import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.keys.KeySupplier;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.execution.ExecSubqueryExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.LongType;

/** A subquery for one end of a filter's range. It runs no job of its own. */
public final class KeyBoundExec extends BaseSubquery {
  private static final long serialVersionUID = 1;

  /**
   * The result lies from {@code first} to {@code last}, which are also the range of a filter that
   * has given up.
   */
  public record Bound(MayJoin test, boolean isUpper, long first, long last)
      implements Serializable {
    Object value() {
      KeySupplier keys = test.keys();
      long end =
          keys == null
              ? (isUpper ? last : first)
              : isUpper ? keys.load().greatest() : keys.load().least();
      long value = Math.max(first, Math.min(last, end));
      return test.key().dataType() instanceof LongType ? (Object) value : (Object) (int) value;
    }

    @Override
    public String toString() {
      return isUpper ? "greatest" : "least";
    }
  }

  private final Bound bound;

  public KeyBoundExec(Bound bound) {
    this.bound = bound;
  }

  /** Below a union in generated code, a scan starts before its filter has waited for the keys. */
  @Override
  public InternalRow[] executeCollect() {
    if (bound.test().filter() instanceof ExecSubqueryExpression keys) {
      keys.updateResult();
    }
    return new InternalRow[] {new GenericInternalRow(new Object[] {bound.value()})};
  }

  @Override
  public SparkPlan child() {
    return giving(bound.test().key().dataType());
  }

  /** Without the key's id, so that Spark still finds twin scans equal. */
  @Override
  public SparkPlan doCanonicalize() {
    Expression test =
        Trees.replace(
            bound.test(),
            part ->
                part instanceof Attribute
                    ? Optional.of(new Literal(null, part.dataType()))
                    : Optional.empty());
    return new KeyBoundExec(
        new Bound((MayJoin) test.canonicalized(), bound.isUpper(), bound.first(), bound.last()));
  }

  @Override
  public String name() {
    return "faro_" + bound + "_key";
  }

  @Override
  public List<Object> fields() {
    return List.of(bound);
  }
}
