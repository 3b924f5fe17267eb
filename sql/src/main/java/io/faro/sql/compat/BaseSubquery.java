package io.faro.sql.compat;

import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.BaseSubqueryExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/** A subquery's operator that is written in Java. See {@link OwnNode}. */
public abstract class BaseSubquery extends BaseSubqueryExec implements OwnNode<SparkPlan> {
  private static final long serialVersionUID = 1;

  @Override
  public scala.collection.immutable.Seq<SparkPlan> children() {
    return childFields();
  }

  @Override
  public SparkPlan withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<SparkPlan> children) {
    return withChildFields(children);
  }

  public TreeNode<?> withNewChildrenInternal(scala.collection.IndexedSeq<SparkPlan> children) {
    return withChildFields(children);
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
