package io.faro.sql.joinfilter;

import io.faro.sql.estimate.Costs;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** Takes the most gainful filter again and again, until none would save more than it costs. */
final class Selection {
  /**
   * A chosen filter.
   *
   * @param source the candidate's, with its restrictions
   * @param isCheap whether it needs only one small job
   * @param stake what is spent on the rows that it tests
   */
  record Choice(Candidate candidate, KeySource source, boolean isCheap, double stake) {
    List<Placement> target() {
      return candidate.target();
    }

    /** The join that would have dropped the last of the rows that the filter drops. */
    PlanNode lastJoin() {
      List<PlanNode> scans =
          source.withRestrictions().flatMap(each -> each.nodes().stream()).toList();
      return Stream.concat(Stream.of(candidate.join()), candidate.join().ancestors())
          .filter(node -> scans.stream().allMatch(scan -> scan.isWithin(node)))
          .findFirst()
          .orElse(candidate.join());
    }
  }

  static final double LEAST_KEPT_BY_A_JOIN = 0.1;

  /** Each further filter on a scan counts for at most this share, which bounds useless ones. */
  private static final double MOST_KEPT = 0.5;

  /** If a huge source has too many keys after all, one task gets a full filter from each of its. */
  private static final double LEAST_KEPT_OF_A_SOURCE = 1.0 / 64;

  /** With less than this spent on its rows, a scan gets no filter, even from another's job. */
  static final double LEAST_STAKE = Costs.JOB;

  /** Only for the words in which a filter is declined. */
  private static final double MOST_PASSED_WITH_EFFECT = 0.9;

  private static final int MAX_FILTERS = 64;

  /** A candidate with what can be worked out once. {@code stakes} has a cost for each placement. */
  private record Offer(
      Choice choice, List<Double> stakes, List<Double> passed, List<KeySource> jobs) {}

  /** One source's keys on one scan. */
  private record Use(List<PlanNode> sources, PlanNode scan, List<Expression> keys) {}

  private final List<Candidate> candidates;
  private final SourceEstimates estimates;
  private final Restrictions restrictions;
  private final long maxKeys;
  private final boolean forced;
  private final FilterOutcomes outcomes;
  private final Map<List<PlanNode>, Double> keptByScanAndJoin = new HashMap<>();
  private final Map<PlanNode, Double> remaining = new HashMap<>();
  private final Set<KeySource> built = new HashSet<>();
  private final Set<Use> used = new HashSet<>();

  Selection(
      List<Candidate> candidates,
      SourceEstimates estimates,
      long maxKeys,
      boolean forced,
      FilterOutcomes outcomes) {
    this.outcomes = outcomes;
    this.candidates = candidates;
    this.estimates = estimates;
    this.restrictions = new Restrictions(candidates, estimates, forced);
    this.maxKeys = maxKeys;
    this.forced = forced;
    for (Candidate candidate : candidates) {
      for (Placement placement : candidate.target()) {
        keptByScanAndJoin.merge(
            List.of(placement.scan(), candidate.join()),
            Math.max(LEAST_KEPT_BY_A_JOIN, estimates.passed(candidate.source(), placement.scan())),
            Math::min);
      }
    }
  }

  List<Choice> choose() {
    List<Offer> offers =
        candidates.stream()
            .flatMap(candidate -> offer(candidate).stream())
            .collect(Collectors.toCollection(ArrayList::new));
    List<Choice> chosen = new ArrayList<>();
    while (!offers.isEmpty() && chosen.size() < MAX_FILTERS) {
      List<Double> gains = offers.stream().map(this::gain).toList();
      double most = Collections.max(gains);
      if (most <= 0 && !forced) {
        break;
      }
      Offer best = offers.remove(gains.indexOf(most));
      accept(best);
      chosen.add(best.choice());
    }
    offers.sort(Comparator.comparingDouble(offer -> -total(offer.stakes())));
    offers.forEach(offer -> outcomes.decline(offer.choice().candidate(), whyNot(offer)));
    candidates.forEach(candidate -> outcomes.decline(candidate, FilterOutcomes.LITTLE_AT_STAKE));
    return chosen;
  }

  private String whyNot(Offer offer) {
    Choice choice = offer.choice();
    String source = Names.tables(choice.source().nodes());
    if (total(offer.stakes()) < Costs.LEAST_STAKE_OF_A_JOB) {
      return FilterOutcomes.LITTLE_AT_STAKE;
    } else if (isFilteredBySpark(choice.target().get(0), choice.candidate(), choice.source())) {
      return "Spark's own partition pruning or Bloom filter already tests the same keys";
    }
    return offer.passed().stream().allMatch(share -> share > MOST_PASSED_WITH_EFFECT)
        ? "nearly all its rows seem to have a partner in " + source
        : "reading " + source + " again would cost more than it saves";
  }

  private Optional<Offer> offer(Candidate candidate) {
    List<Double> stakes = new ArrayList<>();
    for (PlanNode scan : candidate.target().stream().map(Placement::scan).toList()) {
      ToDoubleFunction<PlanNode> kept = at -> keptByScanAndJoin.getOrDefault(List.of(scan, at), 1d);
      stakes.add(Costs.onTheWay(scan, candidate.join(), kept, estimates.tables));
    }
    if (!forced && total(stakes) < LEAST_STAKE) {
      return Optional.empty();
    }
    KeySource source = restrictions.sourceOf(candidate);
    if (!forced
        && estimates.rows(source) * Math.max(LEAST_KEPT_OF_A_SOURCE, estimates.kept(source))
            > (double) maxKeys) {
      outcomes.decline(candidate, Names.tables(source.nodes()) + " has too many keys for a filter");
      return Optional.empty();
    }
    List<Double> passed = new ArrayList<>();
    for (Placement at : candidate.target()) {
      passed.add(
          isFilteredBySpark(at, candidate, source) ? 1 : estimates.passed(source, at.scan()));
    }
    List<KeySource> jobs = source.withRestrictions().distinct().toList();
    boolean isCheap = forced || jobs.stream().mapToDouble(estimates::cost).sum() < 2 * Costs.JOB;
    return Optional.of(
        new Offer(new Choice(candidate, source, isCheap, total(stakes)), stakes, passed, jobs));
  }

  /** Whether Spark's partition pruning or its own Bloom filter already does what this one would. */
  private static boolean isFilteredBySpark(
      Placement placement, Candidate candidate, KeySource source) {
    if (placement.keys().size() > 1 || source.withRestrictions().count() > 1) {
      return false;
    }
    Expression key = placement.keys().get(0);
    return placement.scan().scanConditions().stream()
        .anyMatch(
            condition ->
                condition instanceof DynamicPruningSubquery pruning
                    ? pruning.pruningKey().semanticEquals(key)
                        && !(pruning.onlyInBroadcast() && candidate.join().isShuffleJoin())
                    : condition instanceof BloomFilterMightContain bloom
                        && bloom.valueExpression().exists(key::semanticEquals));
  }

  private double gain(Offer offer) {
    double gain = 0;
    for (int i = 0; i < offer.stakes().size(); i++) {
      Use use = use(offer, i);
      if (!used.contains(use)) {
        gain +=
            remaining.getOrDefault(use.scan(), 1.0)
                * (offer.stakes().get(i) * (1 - offer.passed().get(i))
                    - estimates.costOfTesting(use.scan()));
      }
    }
    if (gain <= 0
        || (total(offer.stakes()) < Costs.LEAST_STAKE_OF_A_JOB
            && !built.containsAll(offer.jobs()))) {
      return 0;
    }
    return gain
        - offer.jobs().stream()
            .filter(job -> !built.contains(job))
            .mapToDouble(estimates::cost)
            .sum();
  }

  private static double total(List<Double> stakes) {
    return stakes.stream().mapToDouble(stake -> stake).sum();
  }

  private void accept(Offer offer) {
    built.addAll(offer.jobs());
    for (int i = 0; i < offer.stakes().size(); i++) {
      Use use = use(offer, i);
      if (used.add(use)) {
        double kept = Math.max(Costs.LEAST_KEPT, Math.min(MOST_KEPT, offer.passed().get(i)));
        remaining.merge(use.scan(), kept, (a, b) -> a * b);
      }
    }
  }

  private static Use use(Offer offer, int index) {
    Placement placement = offer.choice().target().get(index);
    return new Use(offer.choice().source().nodes(), placement.scan(), placement.keys());
  }
}
