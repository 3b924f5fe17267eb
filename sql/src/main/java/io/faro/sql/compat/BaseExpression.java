package io.faro.sql.compat;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.jspecify.annotations.Nullable;

/** An expression that is written in Java. See {@link CaseClass}. */
public abstract class BaseExpression extends Expression implements CaseClass<Expression> {
  private static final long serialVersionUID = 1;

  protected BaseExpression() {}

  protected abstract List<Expression> inputs();

  protected abstract Expression withInputs(List<Expression> inputs);

  @Override
  public scala.collection.immutable.Seq<Expression> children() {
    return Reflection.seq(inputs());
  }

  @Override
  public Expression withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> children) {
    return withInputs(Reflection.list(children));
  }

  public TreeNode<?> withNewChildrenInternal(scala.collection.IndexedSeq<Expression> children) {
    return withInputs(Reflection.list(children));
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
