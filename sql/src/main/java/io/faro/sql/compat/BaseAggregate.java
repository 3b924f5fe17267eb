package io.faro.sql.compat;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.jspecify.annotations.Nullable;

/** An aggregate of one value that is written in Java. See {@link CaseClass}. */
public abstract class BaseAggregate<T> extends TypedImperativeAggregate<T>
    implements CaseClass<Expression> {
  private static final long serialVersionUID = 1;

  protected BaseAggregate() {}

  protected abstract Expression input();

  protected abstract Expression withInput(Expression input);

  @Override
  public scala.collection.immutable.Seq<Expression> children() {
    return Reflection.seq(List.of(input()));
  }

  @Override
  public Expression withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> children) {
    return withInput(Reflection.list(children).get(0));
  }

  public TreeNode<?> withNewChildrenInternal(scala.collection.IndexedSeq<Expression> children) {
    return withInput(Reflection.list(children).get(0));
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
