package io.faro.sql.joinfilter;

import io.faro.sql.estimate.Costs;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.jspecify.annotations.Nullable;

/**
 * Passes keys along the join graph. The source of one filter is itself the target of others, and
 * collects fewer keys if it applies them.
 */
final class Restrictions {
  private static final int MAX_DEPTH = 4;
  private static final int MAX_FOR_A_SCAN = 3;
  private static final int MAX_TRIED_FOR_A_SCAN = 6;
  private static final int MAX_STEPS = 2000;
  private static final double MOST_PASSED = 0.5;

  private record Incoming(Candidate candidate, Placement placement) {}

  private final Map<PlanNode, List<Incoming>> incoming = new HashMap<>();
  private final SourceEstimates estimates;
  private final boolean forced;
  private int steps;

  Restrictions(List<Candidate> candidates, SourceEstimates estimates, boolean forced) {
    this.estimates = estimates;
    this.forced = forced;
    for (Candidate candidate : candidates) {
      for (Placement placement : candidate.target()) {
        incoming
            .computeIfAbsent(placement.scan(), scan -> new ArrayList<>())
            .add(new Incoming(candidate, placement));
      }
    }
  }

  /** The candidate's source, with those restrictions that are valid and cheap. */
  KeySource sourceOf(Candidate candidate) {
    return restrict(candidate, null, candidate.target().stream().map(Placement::scan).toList(), 1);
  }

  /**
   * Only the joins within {@code scope} may restrict, unless it is null. The {@code visited} scans
   * are those that the keys are on their way to.
   */
  private KeySource restrict(
      Candidate candidate, @Nullable PlanNode scope, List<PlanNode> visited, int depth) {
    if (depth == MAX_DEPTH || steps++ >= MAX_STEPS) {
      return candidate.source();
    }
    // An outer side must find all its partners, even for rows that a later join will drop.
    PlanNode ownScope =
        JoinSides.keepsOnlyMatches((Join) candidate.join().plan) ? scope : candidate.sourceSide();
    List<PlanNode> nowVisited =
        Stream.concat(visited.stream(), candidate.source().nodes().stream()).toList();
    List<KeySource.Scan> scans = new ArrayList<>();
    for (KeySource.Scan scan : candidate.source().scans()) {
      List<KeySource.Restriction> restrictions =
          incoming.getOrDefault(scan.node(), List.of()).stream()
              .filter(
                  other ->
                      isValid(other, candidate, ownScope)
                          && estimates.mayRestrict(other.candidate().source()))
              // A filter on the same keys reaches the target by itself.
              .filter(
                  other ->
                      !other.placement().keys().stream()
                          .allMatch(key -> scan.keys().stream().anyMatch(key::semanticEquals)))
              .filter(other -> Collections.disjoint(other.candidate().source().nodes(), nowVisited))
              .filter(
                  other -> forced || isCheapBeside(other.candidate().source(), candidate.source()))
              .sorted(
                  Comparator.comparingDouble(
                      other -> estimates.passed(other.candidate().source(), scan.node())))
              .limit(MAX_TRIED_FOR_A_SCAN)
              .map(
                  other ->
                      new KeySource.Restriction(
                          other.placement().keys(),
                          restrict(other.candidate(), ownScope, nowVisited, depth + 1)))
              .filter(
                  other -> forced || estimates.passed(other.source(), scan.node()) <= MOST_PASSED)
              .distinct()
              .sorted(
                  Comparator.comparingDouble(
                      other -> estimates.passed(other.source(), scan.node())))
              .limit(forced ? 1 : MAX_FOR_A_SCAN)
              .toList();
      scans.add(new KeySource.Scan(scan.node(), scan.keys(), restrictions));
    }
    return new KeySource(scans);
  }

  /**
   * A join below the restricted one has dropped those rows anyway. One above drops them later, and
   * with them their partners, if nothing on the way mixes rows.
   */
  private static boolean isValid(Incoming other, Candidate restricted, @Nullable PlanNode scope) {
    PlanNode join = other.candidate().join();
    return join.isWithin(restricted.sourceSide())
        || (other.placement().kind() == Placement.Kind.FREE
            && (scope == null || join.isWithin(scope)));
  }

  private boolean isCheapBeside(KeySource restriction, KeySource restricted) {
    return estimates.cost(restriction) <= Costs.JOB / 2 + estimates.cost(restricted);
  }
}
