package io.faro.sql.joinfilter;

import io.faro.sql.compat.BaseSubquery;
import io.faro.sql.compat.Nodes;
import io.faro.sql.joinfilter.keys.KeySupplier;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.execution.PlanLater;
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

  /** The filter's operator stands above the scan, and has waited for the keys. */
  @Override
  public InternalRow[] executeCollect() {
    return new InternalRow[] {new GenericInternalRow(new Object[] {bound.value()})};
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new UnsupportedOperationException("A subquery is only collected");
  }

  /** Spark takes a subquery's type from this. */
  @Override
  public SparkPlan child() {
    return new PlanLater(
        Nodes.project(
            List.of(
                Nodes.alias(new Literal(null, bound.test().key().dataType()), bound.toString())),
            new OneRowRelation()));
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
