package io.faro.sql.aggregate;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.combine.CombineExec;
import io.faro.sql.combine.Retries;
import io.faro.sql.compat.AggregateStep;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.operator.Facade;
import io.faro.sql.operator.OperatorRule;
import io.faro.sql.operator.StepInputs;
import io.faro.sql.plan.Names;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.RowType;
import io.faro.sql.rule.Outcome;
import io.faro.sql.sort.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LeafExpression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StringType;

/**
 * Runs each step of an aggregate in Faro's hash table. Two steps with no exchange between them
 * become one.
 *
 * <pre>
 * SortAggregate user, max(page)          FaroAggregate user, max(page)
 * +- Sort user                           +- Exchange
 *    +- Exchange                    =&gt;     +- FaroAggregate user, partial_max(page)
 *       +- SortAggregate
 *          +- Sort user
 * </pre>
 */
public final class Aggregates extends OperatorRule {
  /** Spark's projection is one method, and Java compiles none above 8,000 bytes. */
  private static final int MOST_OPERATIONS = 120;

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.AGGREGATE();
  }

  @Override
  protected Optional<String> subject(SparkPlan operator) {
    return AggregateStep.of(operator)
        .filter(
            step ->
                !step.keys().isEmpty()
                    || step.calls().stream().anyMatch(Aggregates::sumsWideDecimals))
        .map(step -> "faster aggregate" + Names.by(step.keys()));
  }

  /** Without keys, Spark keeps any other state in variables, which nothing beats. */
  private static boolean sumsWideDecimals(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return (function instanceof Sum || function instanceof Average)
        && FieldType.of(AggregateStep.buffer(function).get(0).dataType()) == FieldType.WIDE_DECIMAL;
  }

  @Override
  protected Outcome<SparkPlan> replace(SparkPlan operator, boolean isShuffled) {
    AggregateStep last = AggregateStep.of(operator).orElseThrow();
    AggregateStep first =
        AggregateStep.of(last.child()).filter(step -> leadsTo(step, last)).orElse(last);
    boolean isSorting = first.plan() instanceof SortAggregateExec && !first.keys().isEmpty();
    if (isSorting
        && !(first.child() instanceof SortExec sort
            && !sort.global()
            && Operators.order(sort).size() == first.keys().size())) {
      return declined("its rows are sorted already");
    } else if (first.keys().isEmpty()
        && first.calls().stream().anyMatch(Accumulators::mayOverflow)) {
      return declined("its sum could overflow on the way, which Spark forgives here");
    }
    boolean keepsOrder = isSorting && !isShuffled;
    if (!first.keys().stream()
        .allMatch(
            key ->
                FieldType.isComparable(key.dataType())
                    || (!isSorting && hasBinaryEquality(key.dataType())))) {
      return declined(SortKey.UNKNOWN_TYPE);
    }
    StepInputs inputs =
        new StepInputs(isSorting ? ((SortExec) first.child()).child() : first.child());
    List<Integer> keys = first.keys().stream().map(inputs::of).toList();
    List<Accumulator> functions = new ArrayList<>();
    int buffer = first.operator().initialInputBufferOffset();
    for (AggregateExpression call : first.calls()) {
      boolean merges = AggregateStep.readsBuffers(call);
      Optional<Accumulator> function =
          merges ? Accumulators.merging(call, buffer) : Accumulators.of(call, inputs);
      if (function.isEmpty()) {
        return declined(Accumulators.unknown(call));
      }
      functions.add(function.get());
      buffer += merges ? function.get().buffer().size() : 0;
    }
    if (operations(inputs.computed()) > MOST_OPERATIONS) {
      return declined("its arguments are too many for one method of generated code");
    }
    boolean mayFlush =
        !keepsOrder && !keys.isEmpty() && allowsPieces(last) && Retries.allowFlushing(operator);
    List<Attribute> columns =
        last.givesBuffers()
            ? Trees.output(operator)
            : Stream.concat(last.keyColumns().stream(), last.values().stream()).toList();
    Aggregation.Output output =
        !last.givesBuffers()
            ? Aggregation.Output.RESULTS
            : last.isClustered() ? Aggregation.Output.BUFFERS : Aggregation.Output.PIECES;
    Aggregation step =
        new Aggregation(
            inputs.type(),
            keys,
            functions,
            output,
            mayFlush,
            keepsOrder ? RowType.of(columns) : null);
    return fired(
        withResults(last, step, columns, inputs.plan()),
        isSorting ? "it hashes where Spark would sort" : "it uses a flat hash table");
  }

  /** Spark's own hash table compares the bytes of nested keys too. */
  private static boolean hasBinaryEquality(DataType type) {
    return !type.existsRecursively(
        part -> part instanceof StringType && !FieldType.isComparable(part));
  }

  private static long operations(List<Expression> values) {
    return values.stream()
        .flatMap(value -> Trees.descendants(value).stream())
        .filter(part -> !(part instanceof LeafExpression))
        .count();
  }

  /** Whether one step only prepares the very groups and buffers that the other merges. */
  private static boolean leadsTo(AggregateStep first, AggregateStep last) {
    List<Attribute> given = Trees.output(first.plan());
    return first.plan().getClass() == last.plan().getClass()
        && (first.givesBuffers()
            || (first.calls().isEmpty() && ids(first.results()).equals(ids(first.keys()))))
        && first.keys().size() == last.keys().size()
        && ids(last.keys()).equals(ids(given.subList(0, last.keys().size())))
        && last.calls().stream().allMatch(AggregateStep::readsBuffers)
        && first.calls().stream()
            .map(AggregateExpression::resultId)
            .toList()
            .equals(last.calls().stream().map(AggregateExpression::resultId).toList());
  }

  private static List<ExprId> ids(List<? extends Expression> values) {
    return values.stream().map(value -> ((NamedExpression) value).exprId()).toList();
  }

  /**
   * A step that takes its rows in any partitions gives a key once for each, so it may give it more
   * often.
   */
  private static boolean allowsPieces(AggregateStep step) {
    return !step.isClustered() && step.calls().stream().noneMatch(Accumulators::dependsOnParts);
  }

  /** A projection computes the results, unless they only rename the columns. */
  private static SparkPlan withResults(
      AggregateStep stock, Aggregation step, List<Attribute> columns, SparkPlan input) {
    List<Expression> plain =
        stock.results().stream()
            .map(result -> result instanceof Alias alias ? alias.child() : result)
            .toList();
    if (stock.givesBuffers()
        || (plain.stream().allMatch(Attribute.class::isInstance)
            && ids(plain).equals(ids(columns)))) {
      return CombineExec.of(step, Facade.of(stock.plan(), Trees.output(stock.plan())), input);
    }
    List<SortOrder> order =
        step.sorted() == null ? List.of() : Operators.ascending(stock.keyColumns());
    return Operators.project(
        stock.results(),
        CombineExec.of(
            step,
            new Facade(columns, stock.child().outputPartitioning(), order, stock.plan()),
            input));
  }
}
