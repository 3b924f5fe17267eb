package io.faro.sql.joinfilter;

import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.Join;

/** Says which sides of a query's joins may lose rows without a program noticing. */
final class FilterSafety {
  private final List<PlanNode> counting;

  FilterSafety(PlanNode query) {
    counting = query.all().stream().filter(node -> Expressions.mayCountRows(node.plan)).toList();
  }

  Optional<String> whyNone(PlanNode join, int side) {
    if (!JoinSides.ignoresUnmatched((Join) join.plan, side)) {
      return Optional.of("the join keeps its rows that have no partner");
    } else if (join.joinKeys().left().isEmpty()) {
      return Optional.of(
          "the join has no equal keys that are exact and cannot fail, as floating-point numbers, collations and most casts are not");
    } else if (join.mustKeepRowPositions()) {
      return Optional.of(
          "a sample or a non-deterministic expression depends on its rows' positions");
    }
    // Spark skips the other side of a join whose input has become empty.
    return counting.stream()
        .filter(node -> node.plan instanceof Join || !join.isWithin(node))
        .findFirst()
        .map(node -> "Spark might then skip " + Names.kind(node.plan) + ", which may count rows");
  }
}
