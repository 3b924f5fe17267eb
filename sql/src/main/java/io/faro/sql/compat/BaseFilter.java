package io.faro.sql.compat;

import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/**
 * An operator that is written in Java, passes some of its child's rows on as they are, and takes
 * part in generated code. See {@link CaseClass}.
 */
public abstract class BaseFilter extends SparkPlan
    implements CaseClass<SparkPlan>, Scala212Operator, CodegenSupport {
  private static final long serialVersionUID = 1;

  private transient @Nullable CodegenSupport parent;

  protected BaseFilter() {}

  public abstract SparkPlan child();

  protected abstract SparkPlan withChild(SparkPlan child);

  /** The code for one row. {@code passOn} gives the code that hands it to the parent. */
  protected abstract String filterCode(CodegenContext context, Supplier<String> passOn);

  @Override
  public String doConsume(
      CodegenContext context, scala.collection.immutable.Seq<ExprCode> columns, ExprCode row) {
    return filterCode(context, () -> passOn(context, columns));
  }

  public String doConsume(
      CodegenContext context, scala.collection.Seq<ExprCode> columns, ExprCode row) {
    return filterCode(context, () -> passOn(context, columns));
  }

  private String passOn(CodegenContext context, Object columns) {
    return (String)
        Reflection.call(
            Reflection.method(CodegenSupport.class, "consume", 3), this, context, columns, null);
  }

  @Override
  public String doProduce(CodegenContext context) {
    return ((CodegenSupport) child()).produce(context, this);
  }

  @Override
  public scala.collection.immutable.Seq<RDD<InternalRow>> inputRDDs() {
    return Reflection.seq(
        Reflection.list(Reflection.method(CodegenSupport.class, "inputRDDs", 0), child()));
  }

  @Override
  public @Nullable CodegenSupport parent() {
    return parent;
  }

  @Override
  public void parent_$eq(CodegenSupport consumer) {
    parent = consumer;
  }

  @Override
  public scala.collection.immutable.Seq<Attribute> output() {
    return Reflection.seq(Trees.output(child()));
  }

  @Override
  public scala.collection.immutable.Seq<SortOrder> outputOrdering() {
    return Reflection.seq(Operators.ordering(child()));
  }

  @Override
  public org.apache.spark.sql.catalyst.plans.physical.Partitioning outputPartitioning() {
    return child().outputPartitioning();
  }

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
