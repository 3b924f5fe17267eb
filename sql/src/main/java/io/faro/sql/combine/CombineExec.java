package io.faro.sql.combine;

import io.faro.sql.compat.Trees;
import io.faro.sql.operator.CollectExec;
import io.faro.sql.operator.Facade;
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
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;

/**
 * A {@link Combining} whose child's generated code fills a {@link ColumnBatch} without making rows.
 */
public final class CombineExec extends CollectExec {
  private static final long serialVersionUID = 1;

  private final Combining step;

  private transient Map<Integer, String> columns = Map.of();

  public CombineExec(Combining step, Facade facade, SparkPlan child) {
    super(step, facade, child);
    this.step = step;
  }

  /** Generated code cannot fill a column of arrays, so such rows come whole. */
  public static SparkPlan of(Combining step, Facade facade, SparkPlan child) {
    return step.columns().stream()
            .allMatch(ordinal -> BatchColumn.putter(step.input().field(ordinal).type()).isPresent())
        ? new CombineExec(step, facade, child)
        : new CollectExec(step, facade, child);
  }

  @Override
  protected void declareFeed(CodegenContext context) {
    declareFeed(context, ColumnFeed.class, Combining.class);
    columns = new LinkedHashMap<>();
    step.columns()
        .forEach(
            ordinal ->
                columns.computeIfAbsent(
                    ordinal,
                    key -> state(context, BatchColumn.class, feed + ".column(" + key + ")")));
  }

  @Override
  protected String rowCode(CodegenContext context, ExprCode whole, Supplier<String> passOn) {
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
}
