package io.faro.sql.joinfilter;

import io.faro.spark.metrics.SqlNames;
import io.faro.sql.compat.BaseOperator;
import io.faro.sql.compat.Trees;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Function1;

/** Applies a join filter, and counts the rows that it drops. */
public final class FaroJoinFilterExec extends BaseOperator {
  public static final String DROPPED = "droppedRows";
  public static final String PASSED = "numOutputRows";
  private static final long serialVersionUID = 1;

  private final Expression condition;
  private final SparkPlan child;

  /** The condition is never null. */
  public FaroJoinFilterExec(Expression condition, SparkPlan child) {
    super(Map.of(PASSED, "number of output rows", DROPPED, SqlNames.DROPPED_ROWS));
    this.condition = condition;
    this.child = child;
  }

  @Override
  protected String rowCode(CodegenContext context, ExprCode whole, Supplier<String> passOn) {
    ExprCode passes = Trees.bound(condition, child).genCode(context);
    return "%s\nif (!%s) {\n%s.add(1L);\n} else {\n%s.add(1L);\n%s\n}"
        .formatted(
            passes.code(),
            passes.value(),
            metricTerm(context, DROPPED),
            metricTerm(context, PASSED),
            passOn.get());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> input = child.execute();
    Expression withKeys =
        Trees.replace(
            condition,
            part ->
                part instanceof MayJoin test
                    ? Optional.of(test.withKeysAttached())
                    : Optional.empty());
    return input.mapPartitions(
        new Filtering(Trees.bound(withKeys, child), longMetric(PASSED), longMetric(DROPPED)),
        true,
        input.elementClassTag());
  }

  /** For a stage without generated code. */
  private record Filtering(Expression condition, SQLMetric passed, SQLMetric dropped)
      implements Function1<
              scala.collection.Iterator<InternalRow>, scala.collection.Iterator<InternalRow>>,
          Serializable {
    @Override
    public scala.collection.Iterator<InternalRow> apply(
        scala.collection.Iterator<InternalRow> rows) {
      BasePredicate predicate =
          org.apache.spark.sql.catalyst.expressions.Predicate$.MODULE$.create(condition);
      return rows.filter(
          row -> {
            boolean passes = predicate.eval(row);
            (passes ? passed : dropped).add(1L);
            return passes;
          });
    }
  }

  @Override
  public List<Object> fields() {
    return List.of(condition, child);
  }
}
