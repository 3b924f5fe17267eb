package io.faro.sql.merge;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.SparksMerger;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Costs;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.estimate.Groups;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.Listings;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.Repeatable;
import io.faro.sql.rule.Decisions;
import io.faro.sql.rule.Planning;
import io.faro.sql.rule.SqlRule;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.types.StringType;

/**
 * Reads a table once for several aggregates to one row that differ only in their conditions.
 *
 * <pre>
 * Aggregate sum(x)    Aggregate count(y)        Aggregate sum(if(a, x)), count(if(b, y))
 * +- Filter a         +- Filter b           =>  +- Filter a OR b
 *    +- sales            +- sales                  +- sales
 * </pre>
 *
 * Each of them takes its columns from the same merged aggregate, whose exchange Spark runs only
 * once.
 */
public final class MergedScans implements SqlRule {
  /** Spark's generated code holds only so many columns. */
  private static final int MOST_CALLS = 40;

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.AGGREGATE();
  }

  @Override
  public LogicalPlan optimize(PlanNode query, Planning planning) {
    List<PlanNode> aggregates = query.all().stream().filter(OneRowAggregate::isOne).toList();
    if (aggregates.size() < 2) {
      return query.plan;
    }
    Listings listings = new Listings();
    Map<PlanNode, LogicalPlan> rewrites = new HashMap<>();
    for (List<OneRowAggregate> alike :
        aggregates.stream()
            .flatMap(node -> OneRowAggregate.of(node).stream())
            .collect(
                Collectors.groupingBy(
                    each -> each.shape(listings), LinkedHashMap::new, Collectors.toList()))
            .values()) {
      // Spark runs twins once as it is.
      List<List<OneRowAggregate>> twins =
          List.copyOf(
              alike.stream()
                  .collect(
                      Collectors.groupingBy(
                          each -> each.node().plan.canonicalized(),
                          LinkedHashMap::new,
                          Collectors.toList()))
                  .values());
      if (twins.size() > 1) {
        merge(twins, planning, rewrites);
      }
    }
    return rewrites.isEmpty() ? query.plan : query.replace(rewrites);
  }

  private static void merge(
      List<List<OneRowAggregate>> twins, Planning planning, Map<PlanNode, LogicalPlan> rewrites) {
    OneRowAggregate first = twins.get(0).get(0);
    List<OneRowAggregate> all = twins.stream().map(each -> each.get(0).on(first)).toList();
    Decisions.Place place = planning.place("merged scan of " + Names.tables(first.node()));
    Optional<String> obstacle = whyUnsafe(all, planning).or(() -> whySlower(all, planning));
    if (obstacle.isPresent()) {
      place.declined(obstacle.get());
      return;
    }
    SparksMerger.Merged merged =
        bySpark(twins).orElseGet(() -> new OneScan(all).build(planning.isNative()));
    if (new PlanNode(merged.plan(), null).all().stream().anyMatch(PlanNode::isShuffleJoin)) {
      place.declined("a side of a join would be too large to broadcast");
      return;
    }
    for (int i = 0; i < twins.size(); i++) {
      for (OneRowAggregate twin : twins.get(i)) {
        Aggregate aggregate = (Aggregate) twin.node().plan;
        rewrites.put(
            twin.node(),
            Nodes.project(
                Lineage.substitute(
                    Trees.results(aggregate), TwoSteps.callsOf(aggregate), merged.columns().get(i)),
                merged.plan()));
      }
    }
    place.fired("it serves %d aggregates".formatted(twins.size()));
  }

  /** Spark merges no distinct functions. */
  private static Optional<SparksMerger.Merged> bySpark(List<List<OneRowAggregate>> twins) {
    List<LogicalPlan> plans = new ArrayList<>();
    for (List<OneRowAggregate> each : twins) {
      Aggregate aggregate = (Aggregate) each.get(0).node().plan;
      plans.add(
          Nodes.aggregate(
              List.of(),
              TwoSteps.callsOf(aggregate).stream()
                  .map(call -> Nodes.alias(call, call.aggregateFunction().prettyName()))
                  .toList(),
              aggregate.child()));
    }
    return twins.get(0).get(0).distinctValues().isEmpty()
        ? SparksMerger.merge(plans)
        : Optional.empty();
  }

  private static Optional<String> whyUnsafe(List<OneRowAggregate> all, Planning planning) {
    OneRowAggregate first = all.get(0);
    List<Expression> distinct = first.distinctValues();
    if (!first.scans().stream().allMatch(scan -> Repeatable.readsTheSameTwice(scan.plan))) {
      return Optional.of(
          "its rows may depend on the columns that are read, or change between readings");
    } else if (!all.stream()
        .flatMap(each -> each.expressions().stream())
        .allMatch(Expressions::neverFails)) {
      return Optional.of(
          "an expression has a subquery or a UDF, or could fail on another aggregate's rows");
    } else if (distinct.size() > 1
        || !distinct.stream()
            .allMatch(
                value ->
                    value instanceof Attribute && Expressions.hasExactEquality(value.dataType()))) {
      return Optional.of(
          "a distinct function reads more than one column, a computed value or a floating-point number");
    } else if (all.stream()
        .flatMap(each -> each.calls().stream())
        .anyMatch(
            call ->
                call.dataType() instanceof StringType
                    && !Expressions.hasExactEquality(call.dataType()))) {
      // Without generated code, Spark's state points into the row, which a row that is filtered out
      // then overwrites.
      return Optional.of("a function gives a string with a collation");
    }
    return all.stream()
        .flatMap(each -> each.calls().stream())
        .filter(call -> !mayMerge(call, first, planning))
        .findFirst()
        .map(
            call ->
                "`%s` of these values could give another result"
                    .formatted(call.aggregateFunction().prettyName()));
  }

  private static boolean mayMerge(
      AggregateExpression call, OneRowAggregate totals, Planning planning) {
    AggregateFunction function = call.aggregateFunction();
    if (!totals.distinctValues().isEmpty()) {
      return call.isDistinct()
          ? call.filter().isEmpty() && Expressions.ignoresOrder(function)
          : TwoSteps.of(call, planning.isNative()).isPresent();
    }
    // Without a join, each task adds up the same rows in the same order as before.
    return Expressions.ignoresOrder(function)
        || (totals.scans().size() == 1
            && (function instanceof Sum
                || function instanceof Average
                || function instanceof Min
                || function instanceof Max));
  }

  private static Optional<String> whySlower(List<OneRowAggregate> all, Planning planning) {
    OneRowAggregate first = all.get(0);
    for (int i = 0; i < first.scans().size(); i++) {
      for (OneRowAggregate each : all) {
        PlanNode scan = first.scans().get(i);
        if (OneScan.ownConditions(each, i, all).stream()
            .anyMatch(
                condition ->
                    condition.exists(
                        part -> part instanceof Attribute && Estimates.prunes(part, scan)))) {
          return Optional.of("its aggregates read other partitions");
        }
      }
    }
    if (!planning.session().exchangeReuseEnabled()) {
      return Optional.of("spark.sql.exchange.reuse is off");
    } else if (all.stream().mapToInt(each -> each.calls().size()).sum() > MOST_CALLS) {
      return Optional.of("its aggregates have too many functions for one operator");
    } else if (planning.isForced()) {
      return Optional.empty();
    } else if (planning.estimates().rowsBelow(first.node()) < Groups.LEAST_ROWS) {
      return Optional.of("it has too few rows to gain from that");
    }
    // Parquet may skip most rows for one of them, whose columns would then be read for the others'
    // rows.
    LogicalPlan largest =
        Collections.max(first.scans(), Comparator.comparingDouble(planning.estimates()::rows)).plan;
    int narrowest =
        all.stream().mapToInt(each -> width(largest, each.expressions())).min().orElseThrow();
    return width(largest, all.stream().flatMap(each -> each.expressions().stream()).toList())
            > Costs.MOST_WIDENING * narrowest
        ? Optional.of("its aggregates read other columns")
        : Optional.empty();
  }

  private static int width(LogicalPlan scan, List<Expression> expressions) {
    return Trees.columnsIn(scan, expressions).stream()
        .mapToInt(column -> column.dataType().defaultSize())
        .sum();
  }
}
