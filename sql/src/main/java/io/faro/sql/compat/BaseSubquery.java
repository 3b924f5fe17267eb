package io.faro.sql.compat;

import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.BaseSubqueryExec;
import org.apache.spark.sql.execution.PlanLater;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/** A subquery's operator that is written in Java. See {@link OwnNode}. */
public abstract class BaseSubquery extends BaseSubqueryExec implements OwnNode<SparkPlan> {
  private static final long serialVersionUID = 1;

  /** A stand-in for a subquery without a plan, since Spark takes its type from its child. */
  protected static SparkPlan giving(DataType type) {
    return new PlanLater(
        Nodes.project(
            List.of(Nodes.alias(new Literal(null, type), "value")), new OneRowRelation()));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new UnsupportedOperationException("A subquery is only collected");
  }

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
