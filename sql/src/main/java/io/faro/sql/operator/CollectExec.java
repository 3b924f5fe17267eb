package io.faro.sql.operator;

import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * A {@link Collecting} step inside its child's generated code. At the end of that code, all rows
 * that a join or an explode makes of one would wait on the heap.
 */
public class CollectExec extends StepExec {
  private static final long serialVersionUID = 1;

  private final Collecting step;

  /** The name of its {@link Feed} in the generated code. */
  protected transient String feed = "";

  public CollectExec(Collecting step, Facade facade, SparkPlan child) {
    super(step, facade, child);
    this.step = step;
  }

  /** Rows from an exchange are read more quickly as they are. */
  @Override
  public boolean supportCodegen() {
    return child() instanceof CodegenSupport generating && generating.supportCodegen();
  }

  protected void declareFeed(CodegenContext context) {
    declareFeed(context, Feed.class, Collecting.class);
  }

  protected final void declareFeed(
      CodegenContext context, Class<? extends Feed> type, Class<? extends Collecting> stepType) {
    feed =
        state(
            context,
            type,
            "new %s(%s, %s)"
                .formatted(
                    type.getName(),
                    context.addReferenceObj("step", step, stepType.getName()),
                    context.addReferenceObj(
                        "runs", runs(), StepRun.Factory.class.getCanonicalName())));
  }

  /**
   * To pause, the input's loop appends a null, which Spark's loops take for a row that is ready.
   */
  @Override
  public String doProduce(CodegenContext context) {
    declareFeed(context);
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

  protected static String state(CodegenContext context, Class<?> type, String value) {
    return context.addMutableState(
        type.getName(), type.getSimpleName(), name -> name + " = " + value + ";", true, true);
  }

  @Override
  protected String rowCode(CodegenContext context, ExprCode whole, Supplier<String> passOn) {
    return "%s\nif (%s.add((UnsafeRow) %s)) append(null);"
        .formatted(whole.code(), feed, whole.value());
  }

  /** The code that makes a whole row computes its columns itself. */
  @Override
  public AttributeSet usedInputs() {
    return AttributeSet$.MODULE$.empty();
  }

  @Override
  public boolean needStopCheck() {
    return step.mayFlush();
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
