package io.faro.sql.merge;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.SparksMerger;
import io.faro.sql.compat.Trees;
import io.faro.sql.partial.PartialAggregate;
import io.faro.sql.partial.TwoSteps;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Option;

/**
 * Builds the one aggregate that gives the results of several others, which are all on the first
 * one's scans.
 */
final class OneScan {
  private final List<OneRowAggregate> all;

  /** For each aggregate, the columns that are true in its rows. */
  private final List<List<Expression>> flags = new ArrayList<>();

  private final List<Alias> results = new ArrayList<>();
  private final LogicalPlan rows;
  private int scan;

  OneScan(List<OneRowAggregate> all) {
    this.all = all;
    all.forEach(each -> flags.add(new ArrayList<>()));
    rows = withConditions(all.get(0).skeleton());
  }

  /** The conditions on a scan that one aggregate has and another has not. */
  static List<Expression> ownConditions(OneRowAggregate one, int scan, List<OneRowAggregate> all) {
    return one.conditions().get(scan).stream()
        .filter(
            condition ->
                !all.stream()
                    .allMatch(
                        other ->
                            other.conditions().get(scan).stream()
                                .anyMatch(condition::semanticEquals)))
        .toList();
  }

  private LogicalPlan withConditions(LogicalPlan skeleton) {
    if (skeleton instanceof Join) {
      return Trees.withChildren(
          skeleton, Trees.children(skeleton).stream().map(this::withConditions).toList());
    }
    Map<Expression, Alias> tests = new LinkedHashMap<>();
    boolean eachHasOne = true;
    for (int i = 0; i < all.size(); i++) {
      Optional<Expression> own = ownConditions(all.get(i), scan, all).stream().reduce(And::new);
      own.map(
              test ->
                  tests
                      .computeIfAbsent(test.canonicalized(), unused -> Nodes.alias(test, "wanted"))
                      .toAttribute())
          .ifPresent(flags.get(i)::add);
      eachHasOne &= own.isPresent();
    }
    List<Expression> conditions = new ArrayList<>(all.get(0).conditions().get(scan));
    conditions.removeAll(ownConditions(all.get(0), scan++, all));
    if (eachHasOne) {
      conditions.add(tests.values().stream().map(Alias::child).reduce(Or::new).orElseThrow());
    }
    return Nodes.project(
        Stream.<Expression>concat(Trees.output(skeleton).stream(), tests.values().stream())
            .toList(),
        Nodes.filter(conditions, skeleton));
  }

  /** The call on the rows that pass a test. */
  private static AggregateExpression where(Optional<Expression> test, AggregateExpression call) {
    Optional<Expression> both =
        test.map(known -> call.filter().isEmpty() ? known : new And(known, call.filter().get()));
    return call.aggregateFunction()
        .toAggregateExpression(call.isDistinct(), both.map(Option::apply).orElse(call.filter()));
  }

  /** The plan, with the column of each call of each aggregate. */
  SparksMerger.Merged build(boolean isNative) {
    List<Expression> distinct = all.get(0).distinctValues();
    PartialAggregate partial = new PartialAggregate();
    List<Alias> seen = new ArrayList<>();
    List<List<Attribute>> columns = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      Optional<Expression> test = flags.get(i).stream().reduce(And::new);
      Alias mark =
          Nodes.alias(
              new Max(
                      test.<Expression>map(
                              known -> new If(known, Nodes.literal(1), Nodes.literal(0)))
                          .orElse(Nodes.literal(1)))
                  .toAggregateExpression(),
              "seen");
      seen.add(mark);
      List<Attribute> own = new ArrayList<>();
      for (AggregateExpression call : all.get(i).calls()) {
        Expression result;
        if (call.isDistinct()) {
          // The rows are grouped by the distinct value first, so it comes once.
          result =
              where(
                  Optional.of(new EqualTo(mark.toAttribute(), Nodes.literal(1))),
                  call.aggregateFunction().toAggregateExpression());
        } else {
          result =
              distinct.isEmpty()
                  ? where(test, call)
                  : partial.merged(
                      partial.add(TwoSteps.of(where(test, call), isNative).orElseThrow()),
                      Alias::toAttribute);
        }
        results.add(Nodes.alias(result, call.aggregateFunction().prettyName()));
        own.add(results.get(results.size() - 1).toAttribute());
      }
      columns.add(own);
    }
    LogicalPlan input =
        distinct.isEmpty()
            ? rows
            : Nodes.aggregate(
                distinct,
                Stream.of(distinct, seen, partial.results())
                    .<Expression>flatMap(List::stream)
                    .toList(),
                rows);
    return new SparksMerger.Merged(
        ColumnPruning.apply(Nodes.aggregate(List.of(), results, input)), columns);
  }
}
