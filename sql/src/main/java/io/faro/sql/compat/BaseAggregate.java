package io.faro.sql.compat;

import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.jspecify.annotations.Nullable;

/** An aggregate of one value that is written in Java. See {@link OwnNode}. */
public abstract class BaseAggregate<T> extends TypedImperativeAggregate<T>
    implements OwnNode<Expression> {
  private static final long serialVersionUID = 1;

  @Override
  public scala.collection.immutable.Seq<Expression> children() {
    return childFields();
  }

  @Override
  public Expression withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> children) {
    return withChildFields(children);
  }

  public TreeNode<?> withNewChildrenInternal(scala.collection.IndexedSeq<Expression> children) {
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
