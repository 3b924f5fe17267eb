package io.faro.sql.partial;

import static java.util.Objects.requireNonNull;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Lineage;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** The partial step of some aggregate functions, and the way back to their results. */
public final class PartialAggregate {
  private final Map<Expression, Alias> partials = new LinkedHashMap<>();
  private final List<TwoSteps> functions = new ArrayList<>();

  /** Returns the function's number. */
  public int add(TwoSteps function) {
    for (AggregateExpression partial : function.partials()) {
      partials.computeIfAbsent(
          partial.canonicalized(),
          unused -> Nodes.alias(partial, "partial_" + partial.aggregateFunction().prettyName()));
    }
    functions.add(function);
    return functions.size() - 1;
  }

  public List<Alias> results() {
    return List.copyOf(partials.values());
  }

  /** Gives each task's own groups. There must be a key, or a task without rows would give a row. */
  public LogicalPlan withinTasks(List<Attribute> keys, LogicalPlan input) {
    List<Expression> results = new ArrayList<>(keys);
    results.addAll(partials.values());
    return AggregateInput.set(
        Nodes.aggregate(keys, results, input), AggregateInput.Kind.WITHIN_TASKS, List.of());
  }

  /**
   * The result of the function with this number. {@code column} finds a partial result in the
   * merging aggregate's input.
   */
  public Expression merged(int function, Function<Alias, Expression> column) {
    TwoSteps steps = functions.get(function);
    return steps
        .merge()
        .apply(
            steps.partials().stream()
                .map(partial -> column.apply(requireNonNull(partials.get(partial.canonicalized()))))
                .toList());
  }

  /** The column of a plan that has a partial result. It may have become nullable on the way. */
  public static Attribute in(LogicalPlan plan, Alias partial) {
    return Trees.columnsIn(plan, List.of(partial.toAttribute())).get(0);
  }

  /**
   * The same aggregate over another input, with other expressions in place of some of its calls.
   */
  public static LogicalPlan merging(
      Aggregate aggregate,
      List<AggregateExpression> calls,
      List<Expression> merged,
      LogicalPlan input) {
    LogicalPlan result =
        Nodes.aggregate(
            Trees.groupKeys(aggregate),
            Lineage.substitute(Trees.results(aggregate), calls, merged),
            input);
    result.copyTagsFrom(aggregate);
    return result;
  }

  /** Why rows cannot be grouped by these keys, if that is so. */
  public static Optional<String> whyNotBy(List<Attribute> keys) {
    if (keys.isEmpty()) {
      return Optional.of("it would have no key to group by");
    }
    return keys.stream().allMatch(key -> Expressions.hasExactEquality(key.dataType()))
        ? Optional.empty()
        : Optional.of("it would group by a floating-point number, a collation or a nested value");
  }
}
