package io.faro.sql.window;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.aggregate.Accumulator;
import io.faro.sql.aggregate.Accumulators;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.operator.Facade;
import io.faro.sql.operator.OperatorRule;
import io.faro.sql.operator.StepExec;
import io.faro.sql.operator.StepInputs;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Names;
import io.faro.sql.rows.RowType;
import io.faro.sql.rule.Outcome;
import io.faro.sql.sort.SortKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CurrentRow$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.FrameLessOffsetWindowFunction;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.RowFrame$;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.UnboundedFollowing$;
import org.apache.spark.sql.catalyst.expressions.UnboundedPreceding$;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.WindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * Streams over a window's sorted rows, where Spark copies each partition into a buffer first.
 *
 * <pre>
 * Window lag(time), sum(amount)   =&gt;  FaroWindow lag(time), sum(amount)
 * +- Sort                             +- Sort
 * </pre>
 */
public final class Windows extends OperatorRule {
  /** So many rows stay on the heap without a grant. */
  private static final int MOST_OFFSET = 256;

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.WINDOW();
  }

  @Override
  protected Optional<String> subject(SparkPlan operator) {
    return operator instanceof WindowExec
        ? Optional.of("streaming window" + Names.by(Operators.WindowSpec.of(operator).partition()))
        : Optional.empty();
  }

  @Override
  protected Outcome<SparkPlan> replace(SparkPlan operator, boolean isShuffled) {
    WindowExec window = (WindowExec) operator;
    Operators.WindowSpec spec = Operators.WindowSpec.of(window);
    StepInputs inputs = new StepInputs(window.child());
    Optional<List<SortKey>> partition = SortKey.ofValues(spec.partition(), inputs);
    Optional<List<SortKey>> order = SortKey.of(spec.order(), inputs);
    if (partition.isEmpty() || order.isEmpty()) {
      return declined(SortKey.UNKNOWN_TYPE);
    }
    List<WindowCall> calls = new ArrayList<>();
    for (Expression named : Operators.functions(window)) {
      Optional<WindowCall> call =
          named instanceof Alias alias && alias.child() instanceof WindowExpression over
              ? call(over, inputs)
              : Optional.empty();
      if (call.isEmpty()) {
        return declined(
            "Faro has no `" + nameOf(named) + "` of its own for this frame and these values");
      }
      calls.add(call.get());
    }
    SparkPlan input = inputs.plan();
    List<Attribute> all = Trees.output(window);
    // In this order each reach needs one pass.
    List<Integer> byReach =
        IntStream.range(0, calls.size())
            .boxed()
            .sorted(Comparator.comparing(i -> calls.get(i).reach()))
            .toList();
    List<Attribute> columns =
        Stream.concat(
                Trees.output(input).stream(),
                byReach.stream().map(i -> all.get(all.size() - calls.size() + i)))
            .toList();
    Windowing step =
        new Windowing(
            RowType.of(columns),
            partition.get(),
            order.get(),
            byReach.stream().map(calls::get).toList());
    return fired(
        withColumnsOf(window, new StepExec(step, Facade.of(window, columns), input)),
        "it holds only the rows that a frame needs");
  }

  private static String nameOf(Expression named) {
    return Trees.descendants(named).stream()
        .filter(part -> part instanceof WindowFunction || part instanceof AggregateFunction)
        .findFirst()
        .orElse(named)
        .prettyName();
  }

  private static Optional<WindowCall> call(WindowExpression over, StepInputs inputs) {
    Expression function = over.windowFunction();
    if (function instanceof FrameLessOffsetWindowFunction shift) {
      return shifted(shift, inputs);
    } else if (function instanceof AggregateExpression call) {
      // Spark forgives a window's sum an overflow on the way.
      return reach(over.windowSpec().frameSpecification())
          .filter(reach -> !call.isDistinct() && !Accumulators.mayOverflow(call))
          .flatMap(
              reach ->
                  Accumulators.of(call, inputs)
                      .map(accumulator -> new WindowCall.Accumulated(accumulator, reach)));
    }
    return RankKind.of(function).map(WindowCall.Ranked::new);
  }

  private static Optional<WindowCall.Reach> reach(WindowFrame given) {
    if (!(given instanceof SpecifiedWindowFrame frame
        && frame.lower() instanceof UnboundedPreceding$)) {
      return Optional.empty();
    } else if (frame.upper() instanceof CurrentRow$) {
      return Optional.of(
          frame.frameType() instanceof RowFrame$ ? WindowCall.Reach.NEAR : WindowCall.Reach.PEERS);
    }
    return frame.upper() instanceof UnboundedFollowing$
        ? Optional.of(WindowCall.Reach.PARTITION)
        : Optional.empty();
  }

  /** Spark computes a value only for the rows that need it. */
  private static Optional<WindowCall> shifted(
      FrameLessOffsetWindowFunction shift, StepInputs inputs) {
    Expression otherwise = Trees.<Expression>children(shift).get(2);
    if (shift.ignoreNulls()
        || !(shift.offset().eval(InternalRow.empty()) instanceof Integer offset)
        || offset < -MOST_OFFSET
        || offset > MOST_OFFSET
        || !Expressions.neverFails(shift.input())
        || !Expressions.neverFails(otherwise)) {
      return Optional.empty();
    }
    boolean isNull = otherwise instanceof Literal literal && literal.value() == null;
    return isNull || otherwise.dataType().equals(shift.input().dataType())
        ? Optional.of(
            new WindowCall.Shifted(
                inputs.of(shift.input()), offset, isNull ? Accumulator.NONE : inputs.of(otherwise)))
        : Optional.empty();
  }
}
