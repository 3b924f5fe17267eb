package io.faro.sql.joinfilter;

import static java.util.Objects.requireNonNull;

import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** Finds the filters that a query's joins allow, and that no program could notice. */
final class CandidateSearch {
  /** Scans that some of a join's keys connect. */
  private record Route(List<PlanNode> sources, PlanNode target) {
    Route(Candidate candidate) {
      this(candidate.source().nodes(), candidate.target().get(0).scan());
    }
  }

  private final Targets targets = new Targets(obstacle -> {});
  private final FilterOutcomes outcomes;
  private final FilterForm form;
  private final FilterSafety safety;

  CandidateSearch(PlanNode query, FilterForm form, FilterOutcomes outcomes) {
    this.outcomes = outcomes;
    this.form = form;
    safety = new FilterSafety(query);
  }

  List<Candidate> at(PlanNode join) {
    List<Candidate> all = new ArrayList<>();
    for (int side = 0; side < 2; side++) {
      PlanNode target = join.children.get(side);
      Optional<String> obstacle = safety.whyNone(join, side);
      if (obstacle.isPresent()) {
        outcomes.decline(target, obstacle.get());
        continue;
      }
      List<Candidate> found = onto(join, side);
      if (found.isEmpty()) {
        outcomes.decline(target, whyNoRoute(join, side));
      }
      for (Candidate candidate : found) {
        candidate.target().stream()
            .flatMap(placement -> form.whyNotAt(placement).stream())
            .findFirst()
            .ifPresentOrElse(
                reason -> outcomes.decline(candidate, reason), () -> all.add(candidate));
      }
    }
    return all;
  }

  /** Searches again, to learn where the first key was lost. */
  private static String whyNoRoute(PlanNode join, int side) {
    List<String> obstacles = new ArrayList<>();
    List<Expression> key = join.joinKeys().side(side).subList(0, 1);
    if (!new Targets(obstacles::add).below(join.children.get(side), key).isEmpty()) {
      obstacles.clear();
      var unused =
          new Sources(obstacles::add)
              .below(join.children.get(1 - side), join.joinKeys().side(1 - side).subList(0, 1));
    }
    return obstacles.isEmpty() ? "its key does not come from one table" : obstacles.get(0);
  }

  /** A join's keys may come from several scans. Each route gets all the keys that it has. */
  private List<Candidate> onto(PlanNode join, int side) {
    Map<Route, List<Integer>> keysOfRoute = new LinkedHashMap<>();
    List<Candidate> all = new ArrayList<>();
    for (int key = 0; key < join.joinKeys().left().size(); key++) {
      for (Candidate single : withKeys(join, side, List.of(key))) {
        List<Integer> keys =
            keysOfRoute.computeIfAbsent(new Route(single), route -> new ArrayList<>());
        if (!keys.contains(key)) {
          keys.add(key);
        }
        all.add(single);
      }
    }
    all.removeIf(single -> requireNonNull(keysOfRoute.get(new Route(single))).size() > 1);
    for (List<Integer> keys : new LinkedHashSet<>(keysOfRoute.values())) {
      if (keys.size() > 1) {
        withKeys(join, side, keys).stream()
            .filter(composite -> keys.equals(keysOfRoute.get(new Route(composite))))
            .forEach(all::add);
      }
    }
    return all;
  }

  private List<Candidate> withKeys(PlanNode join, int side, List<Integer> keys) {
    IntFunction<List<Expression>> keysOf =
        child -> keys.stream().map(join.joinKeys().side(child)::get).toList();
    PlanNode sourceSide = join.children.get(1 - side);
    List<List<Placement>> found = targets.below(join.children.get(side), keysOf.apply(side));
    return new Sources(obstacle -> {})
        .below(sourceSide, keysOf.apply(1 - side)).stream()
            .flatMap(
                source ->
                    found.stream().map(target -> new Candidate(join, sourceSide, source, target)))
            .toList();
  }
}
