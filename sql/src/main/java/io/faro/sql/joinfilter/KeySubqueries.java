package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.keys.KeyProbe;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;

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

  FilterForm form() {
    return estimates.form;
  }

  /** The source's filter, or null if it is given up. */
  Expression of(KeySource source) {
    Expression filter = bySource.get(source);
    if (filter == null) {
      LogicalPlan keys = keysOf(source);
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
    ScalarSubquery filter =
        form().subquery(Trees.output(input).get(0), input, estimates.mostKeys(source), maxBytes);
    filter.plan().setTagValue(FaroKeysExec.PLACE, outcomes.placeOf(source));
    return trials
        .of(source, this::conditionsOf)
        .<Expression>map(fails -> new If(fails, new Literal(null, DataTypes.BinaryType), filter))
        .orElse(filter);
  }

  private LogicalPlan keysOf(KeySource source) {
    return Nodes.union(source.scans().stream().map(this::keysOf).toList());
  }

  private LogicalPlan keysOf(KeySource.Scan scan) {
    LogicalPlan rows =
        form() == FilterForm.NATIVE
            ? joinedWithRestrictions(scan)
            : Nodes.filter(conditionsOf(scan), scan.node().plan);
    return Nodes.project(List.of(Nodes.alias(form().asInteger(scan.keys()), "key")), rows);
  }

  /** Spark's subqueries share a few threads, so one that waited for another could deadlock. */
  private LogicalPlan joinedWithRestrictions(KeySource.Scan scan) {
    List<Expression> needed = new ArrayList<>(scan.keys());
    scan.restrictions().forEach(restriction -> needed.addAll(restriction.keys()));
    LogicalPlan table = scan.node().plan;
    LogicalPlan rows =
        Nodes.project(
            Trees.columnsIn(table, needed), Nodes.filter(estimates.conditions(scan.node()), table));
    for (KeySource.Restriction restriction : scan.restrictions()) {
      LogicalPlan partners = keysOf(restriction.source());
      Expression hasPartner =
          new EqualTo(form().asInteger(restriction.keys()), Trees.output(partners).get(0));
      rows =
          new Join(
              rows,
              partners,
              LeftSemi$.MODULE$,
              Option.apply(hasPartner),
              new JoinHint(
                  Option.empty(), Option.apply(new HintInfo(Option.apply(BROADCAST$.MODULE$)))));
    }
    return rows;
  }

  private List<Expression> conditionsOf(KeySource.Scan scan) {
    List<Expression> conditions = new ArrayList<>(estimates.conditions(scan.node()));
    for (KeySource.Restriction restriction : scan.restrictions()) {
      // Without pauses the keys are the same on every attempt.
      conditions.add(
          form().test(restriction.keys(), of(restriction.source()), KeyProbe.Mode.NEVER_PAUSES));
    }
    return conditions;
  }
}
