package io.faro.sql.compat;

import java.util.List;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.BaseSubqueryExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/** A subquery's operator that is written in Java. See {@link CaseClass}. */
public abstract class BaseSubquery extends BaseSubqueryExec implements CaseClass<SparkPlan> {
  private static final long serialVersionUID = 1;

  protected BaseSubquery() {}

  protected abstract SparkPlan withChild(SparkPlan child);

  @Override
  public scala.collection.immutable.Seq<SparkPlan> children() {
    return Reflection.seq(List.of(child()));
  }

  @Override
  public SparkPlan withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<SparkPlan> children) {
    return withChild(Reflection.list(children).get(0));
  }

  public TreeNode<?> withNewChildrenInternal(scala.collection.IndexedSeq<SparkPlan> children) {
    return withChild(Reflection.list(children).get(0));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return hasFieldsOf(other);
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }
}
