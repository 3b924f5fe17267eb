package io.faro.sql.pushdown;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.estimate.Estimates;
import io.faro.sql.estimate.Groups;
import io.faro.sql.partial.PartialAggregate;
import io.faro.sql.partial.Reduction;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.Outcome;
import io.faro.sql.rule.Planning;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * Chooses the place below a start at which a partial aggregate spares a join's shuffle the most
 * rows.
 */
final class Pushdown {

  /** Makes the rule's result of the rebuilt starting place. */
  interface Finish {
    Optional<LogicalPlan> with(LogicalPlan start, PartialAggregate partial, ExprId id);
  }

  private Pushdown() {}

  static Outcome<LogicalPlan> from(Descent start, Planning planning, Finish finish) {
    Estimates estimates = planning.estimates();
    List<Descent> places =
        start
            .andBelow()
            .filter(Descent::isShuffled)
            .sorted(Comparator.comparingDouble(place -> -estimates.rowsBelow(place.node())))
            .toList();
    List<String> obstacles = new ArrayList<>();
    for (Descent place : places) {
      Outcome<LogicalPlan> outcome = at(place, planning, finish);
      if (!(outcome instanceof Outcome.Declined<LogicalPlan> obstacle)) {
        return outcome;
      }
      obstacles.add(obstacle.reason());
    }
    return declined(
        obstacles.isEmpty()
            ? "its functions read both sides of the join, or a UDF or an outer join is in the way"
            : obstacles.get(0));
  }

  private static Outcome<LogicalPlan> at(Descent place, Planning planning, Finish finish) {
    Optional<String> obstacle = whyNot(place);
    if (obstacle.isPresent()) {
      return declined(obstacle.get());
    }
    PartialAggregate partial = new PartialAggregate();
    place
        .calls()
        .forEach(call -> partial.add(TwoSteps.of(call, planning.isNative()).orElseThrow()));
    Reduction reduction =
        Reduction.of(
            place.groups(planning.estimates()),
            Groups.LEAST_ROWS_PER_GROUP,
            place.partnerRows(planning.estimates()),
            planning);
    if (!reduction.pays()) {
      return declined(reduction.reason());
    }
    LogicalPlan grouped = partial.withinTasks(place.keys(), place.node().plan);
    return place
        .rebuilt(grouped, partial)
        .flatMap(
            start -> finish.with(start, partial, AggregateInput.partial(grouped).orElseThrow()))
        .map(plan -> fired(plan, "in " + Names.tables(place.node()) + ", " + reduction.reason()))
        .orElse(declined("Spark would then choose another kind of join"));
  }

  private static Optional<String> whyNot(Descent place) {
    PlanNode node = place.node();
    while (node.plan instanceof Project || node.plan instanceof Filter) {
      node = node.children.get(0);
    }
    if (node.plan instanceof Aggregate) {
      return Optional.of("its rows are grouped already");
    } else if (place.node().mustKeepRowPositions()) {
      return Optional.of(
          "a sample or a non-deterministic expression depends on its rows' positions");
    } else if (!place.calls().stream().allMatch(TwoSteps::neverFails)) {
      return Optional.of("a function's argument could fail on a row that has no partner");
    }
    return PartialAggregate.whyNotBy(place.keys());
  }

  /**
   * Whether a join shuffles rows on their way to a node, past nothing but projections, conditions
   * and joins.
   */
  static boolean followsAShuffleJoin(PlanNode node) {
    return node.isShuffleJoin()
        || ((node.plan instanceof Project
                || node.plan instanceof Filter
                || node.plan instanceof Join)
            && node.children.stream().anyMatch(Pushdown::followsAShuffleJoin));
  }
}
