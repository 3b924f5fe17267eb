package io.faro.sql.operator;

import io.faro.sql.compat.BaseOperator;
import io.faro.sql.compat.Operators;
import io.faro.sql.rows.BlockRows;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.Function1;

/** Runs a {@link Step} as an operator of Spark's plan. */
public class StepExec extends BaseOperator {
  private static final long serialVersionUID = 1;

  private final Step step;
  private final Facade facade;
  private final SparkPlan child;
  private volatile StepRun.@Nullable Factory runs;

  public StepExec(Step step, Facade facade, SparkPlan child) {
    super(labels(step));
    this.step = step;
    this.facade = facade;
    this.child = child;
  }

  private static Map<String, String> labels(Step step) {
    Map<String, String> labels = new HashMap<>(step.metrics());
    labels.put(StepRun.OUTPUT_ROWS, "number of output rows");
    return labels;
  }

  protected final StepRun.Factory runs() {
    StepRun.Factory known = runs;
    if (known == null) {
      known =
          new StepRun.Factory(
              labels(step).keySet().stream()
                  .collect(Collectors.toMap(key -> key, key -> longMetric(key))),
              facade.columns.size());
      runs = known;
    }
    return known;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> input = child.execute();
    return input.mapPartitions(new Running(step, runs()), true, input.elementClassTag());
  }

  private record Running(Step step, StepRun.Factory runs)
      implements Function1<
              scala.collection.Iterator<InternalRow>, scala.collection.Iterator<InternalRow>>,
          Serializable {
    @Override
    public scala.collection.Iterator<InternalRow> apply(
        scala.collection.Iterator<InternalRow> rows) {
      StepRun run = runs.start();
      return run.output(step.apply(BlockRows.blocksOf(rows), run));
    }
  }

  @Override
  public void cleanupResources() {
    StepRun.Factory known = runs;
    if (known != null) {
      known.closeLatest();
    }
    super.cleanupResources();
  }

  @Override
  public boolean supportCodegen() {
    return false;
  }

  @Override
  protected String rowCode(CodegenContext context, ExprCode whole, Supplier<String> passOn) {
    throw new UnsupportedOperationException(nodeName() + " runs outside generated code");
  }

  @Override
  public String nodeName() {
    return step.name();
  }

  @Override
  public String argString(int maxFields) {
    SparkPlan stock = facade.replaced;
    return stock == null ? "" : Operators.arguments(stock, maxFields);
  }

  @Override
  protected List<Attribute> columns() {
    return facade.columns;
  }

  @Override
  protected List<SortOrder> ordering() {
    return facade.ordering;
  }

  @Override
  public Partitioning outputPartitioning() {
    return facade.partitioning == null ? super.outputPartitioning() : facade.partitioning;
  }

  @Override
  public List<Object> fields() {
    return List.of(step, facade, child);
  }
}
