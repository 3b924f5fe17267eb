package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.plan.Listings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.trees.TreePattern;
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

  /** The subquery in a condition of the form {@code value = (subquery)}, if that has no other. */
  static Optional<ScalarSubquery> comparedWith(Expression condition) {
    return condition instanceof EqualTo equal
            && equal.right() instanceof ScalarSubquery subquery
            && !equal.left().containsPattern(TreePattern.PLAN_EXPRESSION())
            && !subquery.plan().containsPattern(TreePattern.PLAN_EXPRESSION())
        ? Optional.of(subquery)
        : Optional.empty();
  }

  /**
   * Spark's subqueries share a few threads, so one that waited for another could deadlock. Semi
   * joins take their place.
   */
  private LogicalPlan joinedWithRestrictions(KeySource.Scan scan) {
    List<Expression> conditions = new ArrayList<>();
    List<Expression> compared = new ArrayList<>();
    List<LogicalPlan> partners = new ArrayList<>();
    for (Expression condition : estimates.conditions(scan.node())) {
      comparedWith(condition)
          .ifPresentOrElse(
              subquery -> {
                compared.add(((EqualTo) condition).left());
                partners.add(subquery.plan());
              },
              () -> conditions.add(condition));
    }
    for (KeySource.Restriction restriction : scan.restrictions()) {
      compared.add(form().asInteger(restriction.keys()));
      partners.add(keysOf(restriction.source()));
    }
    LogicalPlan table = scan.node().plan;
    LogicalPlan rows =
        Nodes.project(
            Trees.columnsIn(table, Stream.concat(scan.keys().stream(), compared.stream()).toList()),
            Nodes.filter(conditions, table));
    for (int i = 0; i < partners.size(); i++) {
      rows = Nodes.broadcastSemiJoin(rows, compared.get(i), partners.get(i));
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
