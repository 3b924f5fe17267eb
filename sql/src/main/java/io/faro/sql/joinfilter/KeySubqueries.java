package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.plan.Expressions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.types.DataTypes;

/** Makes the subquery of each source. Sources that Spark would find equal share one. */
final class KeySubqueries {
  /** A smaller source is read by one task, which saves a stage. */
  private static final double MOST_ROWS_FOR_ONE_TASK = 500_000;

  private record Identity(LogicalPlan canonical, List<Listings.Version> tables) {}

  private final Map<KeySource, Expression> bySource = new HashMap<>();
  private final Map<Identity, Expression> byPlan = new HashMap<>();
  private final SourceEstimates estimates;
  private final int maxBytes;

  private final Trials trials;
  final Listings listings = new Listings();
  private final FilterOutcomes outcomes;

  KeySubqueries(SourceEstimates estimates, int maxBytes, Trials trials, FilterOutcomes outcomes) {
    this.estimates = estimates;
    this.maxBytes = maxBytes;
    this.trials = trials;
    this.outcomes = outcomes;
  }

  /** The integer that stands for some keys in a filter. */
  static Expression asInteger(List<Expression> keys) {
    return isPlainInteger(keys) ? keys.get(0) : Nodes.hash(keys);
  }

  static boolean isPlainInteger(List<Expression> keys) {
    return keys.size() == 1 && Expressions.isInteger(keys.get(0).dataType());
  }

  /** The source's filter, or null if it is given up. */
  Expression of(KeySource source) {
    Expression filter = bySource.get(source);
    if (filter == null) {
      LogicalPlan keys = Nodes.union(source.scans().stream().map(this::keysOf).toList());
      filter =
          byPlan.computeIfAbsent(
              new Identity(keys.canonicalized(), listings.add(keys)),
              unused -> collect(source, keys));
      bySource.put(source, filter);
    }
    return filter;
  }

  ExprId idOf(KeySource source) {
    Expression filter = of(source);
    return ((ScalarSubquery) (filter instanceof If gate ? gate.falseValue() : filter)).exprId();
  }

  private Expression collect(KeySource source, LogicalPlan keys) {
    LogicalPlan input =
        estimates.rows(source) <= MOST_ROWS_FOR_ONE_TASK ? new Repartition(1, false, keys) : keys;
    CollectKeys collecting = new CollectKeys(Trees.output(input).get(0), maxBytes, 0, 0);
    ScalarSubquery filter =
        Nodes.aggregateSubquery(collecting.toAggregateExpression(), "keys", input);
    filter.plan().setTagValue(FaroKeysExec.PLACE, outcomes.placeOf(source));
    return trials
        .of(source, this::conditionsOf)
        .<Expression>map(fails -> new If(fails, new Literal(null, DataTypes.BinaryType), filter))
        .orElse(filter);
  }

  private LogicalPlan keysOf(KeySource.Scan scan) {
    return Nodes.project(
        List.of(Nodes.alias(asInteger(scan.keys()), "key")),
        Nodes.filter(conditionsOf(scan), scan.node().plan));
  }

  private List<Expression> conditionsOf(KeySource.Scan scan) {
    List<Expression> conditions = new ArrayList<>(Sources.repeatableConditions(scan.node()));
    for (KeySource.Restriction restriction : scan.restrictions()) {
      // Without pauses the keys are the same on every attempt.
      conditions.add(
          new MayJoin(
              asInteger(restriction.keys()), of(restriction.source()), KeyProbe.Mode.NEVER_PAUSES));
    }
    return conditions;
  }
}
