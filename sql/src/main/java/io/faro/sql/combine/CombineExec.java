package io.faro.sql.combine;

import io.faro.sql.compat.Trees;
import io.faro.sql.operator.Facade;
import io.faro.sql.operator.StepExec;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.FieldType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;

/**
 * A {@link Combining} inside its child's generated code, which then fills a {@link ColumnBatch}
 * without making rows.
 */
public final class CombineExec extends StepExec {
  private static final long serialVersionUID = 1;

  private final Combining step;
  private transient String feed = "";
  private transient Map<Integer, String> columns = Map.of();

  public CombineExec(Combining step, Facade facade, SparkPlan child) {
    super(step, facade, child);
    this.step = step;
  }

  /** Rows from an exchange are read more quickly as they are. */
  @Override
  public boolean supportCodegen() {
    return child() instanceof CodegenSupport generating
        && generating.supportCodegen()
        && step.columns().stream()
            .allMatch(
                ordinal -> BatchColumn.putter(step.input().field(ordinal).type()).isPresent());
  }

  /**
   * To pause, the input's loop appends a null, which Spark's loops take for a row that is ready.
   */
  @Override
  public String doProduce(CodegenContext context) {
    String made =
        "new %s(%s, %s)"
            .formatted(
                Feed.class.getName(),
                context.addReferenceObj("step", step, Combining.class.getName()),
                context.addReferenceObj("runs", runs(), StepRun.Factory.class.getCanonicalName()));
    feed = state(context, Feed.class, made);
    columns = new LinkedHashMap<>();
    step.columns()
        .forEach(
            ordinal ->
                columns.computeIfAbsent(
                    ordinal,
                    key -> state(context, BatchColumn.class, feed + ".column(" + key + ")")));
    String name = context.freshName("readInput");
    String readInput =
        context.addNewFunction(
            name,
            "private void %s(int partitionIndex) throws java.io.IOException {\n%s\n}"
                .formatted(name, super.doProduce(context)),
            false);
    String row = context.freshName("row");
    return """
        while (%1$s true) {
          if (%2$s.hasNext()) {
            UnsafeRow %3$s = %2$s.next();
            %4$s
            if (shouldStop()) return;
          } else if (%2$s.hasEnded()) {
            break;
          } else {
            %5$s(partitionIndex);
            if (%2$s.isPausing()) next();
            %2$s.flush();
          }
        }
        """
        .formatted(limitNotReachedCond(), feed, row, passOnRow(context, row), readInput);
  }

  private static String state(CodegenContext context, Class<?> type, String value) {
    return context.addMutableState(
        type.getName(), type.getSimpleName(), name -> name + " = " + value + ";", true, true);
  }

  @Override
  protected String rowCode(CodegenContext context, Supplier<String> passOn) {
    List<Attribute> input = Trees.output(child());
    String row = context.freshName("place");
    StringBuilder code = new StringBuilder("int %s = %s.row();\n".formatted(row, feed));
    columns.forEach(
        (ordinal, column) -> {
          DataType type = input.get(ordinal).dataType();
          ExprCode value = new BoundReference(ordinal, type, true).genCode(context);
          code.append(
              "%s\n%s.%s(%s, %s, %s%s);\n"
                  .formatted(
                      value.code(),
                      column,
                      BatchColumn.putter(FieldType.of(type)).orElseThrow(),
                      row,
                      value.isNull(),
                      value.value(),
                      type instanceof DecimalType decimal
                          ? ", " + decimal.precision() + ", " + decimal.scale()
                          : ""));
        });
    return code + "if (%s.endRow()) append(null);".formatted(feed);
  }

  @Override
  public AttributeSet usedInputs() {
    return child().outputSet();
  }

  @Override
  public boolean needStopCheck() {
    return step.flushing() != Combining.Flushing.NEVER;
  }

  @Override
  public boolean needCopyResult() {
    return false;
  }

  @Override
  public boolean canCheckLimitNotReached() {
    return true;
  }
}
