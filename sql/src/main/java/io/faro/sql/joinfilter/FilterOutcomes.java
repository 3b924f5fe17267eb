package io.faro.sql.joinfilter;

import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.Decisions;
import io.faro.sql.rule.Planning;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Gathers why each side of each join gets a filter or none. Of several reasons against one, the
 * first counts.
 */
final class FilterOutcomes {
  static final String LITTLE_AT_STAKE = "too few of its rows are shuffled before the join";

  private final Planning planning;
  private final Map<PlanNode, String> reasonBySide = new HashMap<>();
  private final Map<PlanNode, Set<List<PlanNode>>> sourcesByScan = new LinkedHashMap<>();
  private final Set<PlanNode> filteredSides = new HashSet<>();
  private String otherwise = "the query allows too many filters to weigh them all";

  FilterOutcomes(Planning planning) {
    this.planning = planning;
  }

  void declineAll(String reason) {
    otherwise = reason;
  }

  /** {@code side} is the child of a join that would lose rows. */
  void decline(PlanNode side, String reason) {
    reasonBySide.putIfAbsent(side, reason);
  }

  void decline(Candidate candidate, String reason) {
    decline(candidate.targetSide(), reason);
  }

  void fire(Selection.Choice choice) {
    filteredSides.add(choice.candidate().targetSide());
    for (Placement placement : choice.target()) {
      sourcesByScan
          .computeIfAbsent(placement.scan(), scan -> new LinkedHashSet<>())
          .add(choice.source().nodes());
    }
  }

  /** Where a filter's job can say that it has given up. */
  Decisions.Place placeOf(KeySource source) {
    return planning.place("filter with the keys of " + Names.tables(source.nodes()));
  }

  void record(List<PlanNode> joins) {
    for (var filtered : sourcesByScan.entrySet()) {
      for (List<PlanNode> source : filtered.getValue()) {
        String reason = "it drops rows that have no partner in " + Names.tables(source);
        placeOn(filtered.getKey()).ifPresent(place -> place.fired(reason));
      }
    }
    for (PlanNode join : joins) {
      for (PlanNode side : join.children) {
        if (!filteredSides.contains(side)) {
          placeOn(side)
              .ifPresent(place -> place.declined(reasonBySide.getOrDefault(side, otherwise)));
        }
      }
    }
  }

  private Optional<Decisions.Place> placeOn(PlanNode node) {
    return node.isInPruningSubquery()
        ? Optional.empty()
        : Optional.of(planning.place("filter on " + Names.tables(node)));
  }
}
