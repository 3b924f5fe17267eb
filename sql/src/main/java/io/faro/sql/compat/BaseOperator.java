package io.faro.sql.compat;

import java.util.List;
import java.util.Map;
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
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;

/**
 * The base of Faro's operators with one child. Unless a subclass says otherwise, the child's
 * columns and order are its own. See {@link OwnNode}.
 */
public abstract class BaseOperator extends SparkPlan
    implements OwnNode<SparkPlan>, Scala212.Operator, CodegenSupport {
  private static final long serialVersionUID = 1;

  private transient @Nullable CodegenSupport parent;

  private final Metrics metrics;

  /** The map has each metric's label by its key. */
  protected BaseOperator(Map<String, String> metrics) {
    this.metrics = new Metrics(metrics);
  }

  protected final SparkPlan child() {
    return Trees.<SparkPlan>children(this).get(0);
  }

  protected List<Attribute> columns() {
    return Trees.output(child());
  }

  protected List<SortOrder> ordering() {
    return Operators.ordering(child());
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return metrics.of(this);
  }

  /**
   * The code for one row. {@code row} would put its columns together, and {@code passOn} gives the
   * code that hands it to the parent.
   */
  protected abstract String rowCode(CodegenContext context, ExprCode row, Supplier<String> passOn);

  @Override
  public String doConsume(
      CodegenContext context, scala.collection.immutable.Seq<ExprCode> columns, ExprCode row) {
    return rowCode(context, row, () -> passOn(context, columns));
  }

  public String doConsume(
      CodegenContext context, scala.collection.Seq<ExprCode> columns, ExprCode row) {
    return rowCode(context, row, () -> passOn(context, columns));
  }

  private String passOn(CodegenContext context, Object columns) {
    return (String) Reflection.call(CodegenSupport.class, this, "consume", context, columns, null);
  }

  /** The code that hands a whole row, in the variable of this name, to the parent. */
  protected final String passOnRow(CodegenContext context, String row) {
    return (String) Reflection.call(CodegenSupport.class, this, "consume", context, null, row);
  }

  @Override
  public String doProduce(CodegenContext context) {
    return ((CodegenSupport) child()).produce(context, this);
  }

  @Override
  public scala.collection.immutable.Seq<RDD<InternalRow>> inputRDDs() {
    return Reflection.seq(Reflection.list(CodegenSupport.class, child(), "inputRDDs"));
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
    return Reflection.seq(columns());
  }

  @Override
  public scala.collection.immutable.Seq<SortOrder> outputOrdering() {
    return Reflection.seq(ordering());
  }

  @Override
  public org.apache.spark.sql.catalyst.plans.physical.Partitioning outputPartitioning() {
    return child().outputPartitioning();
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
