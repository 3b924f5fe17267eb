package io.faro.sql.filter;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;

/**
 * A filter that one join allows.
 *
 * @param sourceSide the child of the join in which the source lies
 * @param source without restrictions
 */
record Candidate(PlanNode join, PlanNode sourceSide, KeySource source, List<Placement> target) {
  /** Scans that some of a join's keys connect. */
  private record Route(List<PlanNode> sources, PlanNode target) {}

  static List<Candidate> allOf(PlanNode join, Targets search) {
    List<Candidate> all = new ArrayList<>();
    if (join.plan instanceof Join plan && !join.mustKeepRowPositions()) {
      for (int side = 0; side < 2; side++) {
        if (JoinSides.ignoresUnmatched(plan, side)) {
          all.addAll(onto(join, side, search));
        }
      }
    }
    return all;
  }

  /** A join's keys may come from several scans. Each route gets all the keys that it has. */
  private static List<Candidate> onto(PlanNode join, int side, Targets search) {
    Map<Route, List<Integer>> keysOfRoute = new LinkedHashMap<>();
    List<Candidate> all = new ArrayList<>();
    for (int key = 0; key < join.joinKeys().left().size(); key++) {
      for (Candidate single : withKeys(join, side, search, List.of(key))) {
        List<Integer> keys =
            keysOfRoute.computeIfAbsent(single.route(), route -> new ArrayList<>());
        if (!keys.contains(key)) {
          keys.add(key);
        }
        all.add(single);
      }
    }
    all.removeIf(single -> requireNonNull(keysOfRoute.get(single.route())).size() > 1);
    for (List<Integer> keys : new LinkedHashSet<>(keysOfRoute.values())) {
      if (keys.size() > 1) {
        withKeys(join, side, search, keys).stream()
            .filter(composite -> keys.equals(keysOfRoute.get(composite.route())))
            .forEach(all::add);
      }
    }
    return all;
  }

  private static List<Candidate> withKeys(
      PlanNode join, int side, Targets search, List<Integer> keys) {
    IntFunction<List<Expression>> keysOf =
        child -> keys.stream().map(join.joinKeys().side(child)::get).toList();
    PlanNode sourceSide = join.children.get(1 - side);
    List<List<Placement>> targets = search.below(join.children.get(side), keysOf.apply(side));
    return Sources.below(sourceSide, keysOf.apply(1 - side)).stream()
        .flatMap(
            source ->
                targets.stream().map(target -> new Candidate(join, sourceSide, source, target)))
        .toList();
  }

  private Route route() {
    return new Route(source.nodes(), target.get(0).scan());
  }
}
