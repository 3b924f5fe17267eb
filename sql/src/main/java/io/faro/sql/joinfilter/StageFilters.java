package io.faro.sql.joinfilter;

import static java.util.Objects.requireNonNull;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.conf.RuleSetting;
import io.faro.sql.estimate.Costs;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.plan.JoinKeys;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Listings;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.Decisions;
import io.faro.sql.rule.Planning;
import io.faro.sql.rule.SqlRule;
import io.faro.sql.sizes.KeepUnfilteredSizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * A join filter whose keys come from the join's own shuffle or broadcast. It serves sides that
 * cannot just be scanned again: text files, databases, and the results of aggregates, windows and
 * joins.
 *
 * <pre>
 * Join                             Join
 * :- Exchange                      :- Exchange
 * :  +- events                 =>  :  +- Filter faro_may_join(user, keys in the exchange below)
 * +- Exchange                      :     +- events
 *    +- latest row of each user    +- Exchange
 *                                     +- latest row of each user
 * </pre>
 *
 * The subquery has the very plan of that side, so Spark runs its exchange once for both. {@link
 * JoinFilters} plans and undoes these filters with its own.
 */
public final class StageFilters implements SqlRule {
  /** A filter that is safe. The {@code keys} are the source's. */
  private record Offer(
      StageSource source,
      List<Expression> keys,
      List<Placement> target,
      double stake,
      Decisions.Place place) {
    /** Equal for the filters of twins. */
    Object identity(Placement placement) {
      return List.of(
          job(), Trees.positions(placement.keys(), placement.scan().plan), placement.kind());
    }

    Object job() {
      return List.of(source.node().plan.canonicalized(), Trees.positions(keys, source.node().plan));
    }
  }

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.JOIN();
  }

  @Override
  public LogicalPlan optimize(PlanNode query, Planning planning) {
    List<PlanNode> nodes = query.all();
    List<StageSource> sources =
        nodes.stream()
            .filter(
                node ->
                    node.plan instanceof Join
                        && !node.isInPruningSubquery()
                        && node.ancestors().noneMatch(above -> FilterForm.collectsKeys(above.plan)))
            .flatMap(join -> Stream.of(new StageSource(join, 1), new StageSource(join, 0)))
            .filter(source -> source.isOfInterest(planning.estimates()))
            .sorted(Comparator.comparingLong(source -> source.node().scans().count()))
            .toList();
    if (sources.isEmpty()) {
      return query.plan;
    }
    FilterSafety safety = new FilterSafety(query);
    List<Offer> offers =
        sources.stream().flatMap(source -> offer(source, safety, planning).stream()).toList();
    List<Offer> chosen =
        equalForTwins(
            apart(affordable(offers, planning)), nodes.stream().filter(PlanNode::isScan).toList());
    return chosen.isEmpty() ? query.plan : withFilters(query, chosen, planning);
  }

  /** Whether a side that could be scanned again should give its keys from its shuffle, and may. */
  static boolean suitsBetterThanAScan(StageSource source, Planning planning) {
    return RuleSetting.STAGE_FILTERS.isOn(planning.session())
        && !source.join().isCopiedLater()
        && source.hasManyFiles(planning.estimates())
        && source.isSelective(planning.estimates())
        && whyNotInSession(source, planning).isEmpty()
        && source.whyNotFor(source.join().joinKeys().side(source.side())).isEmpty();
  }

  private static Optional<Offer> offer(StageSource source, FilterSafety safety, Planning planning) {
    Decisions.Place place =
        planning.place(
            "filter on %s from the %s of %s"
                .formatted(
                    Names.tables(source.target()),
                    source.isBroadcast() ? "broadcast" : "shuffle",
                    Names.tables(source.node())));
    List<String> obstacles = new ArrayList<>();
    safety
        .whyNone(source.join(), 1 - source.side())
        .or(() -> whyNotInSession(source, planning))
        .or(
            () ->
                Optional.of(PlanNode.COPIED_LATER).filter(reason -> source.join().isCopiedLater()))
        .ifPresent(obstacles::add);
    int keyCount = obstacles.isEmpty() ? source.join().joinKeys().left().size() : 0;
    // All keys together drop the most, and single ones may reach other scans.
    List<List<Integer>> tried =
        new ArrayList<>(IntStream.range(0, keyCount).mapToObj(List::of).toList());
    if (keyCount > 1 && !source.isBroadcast()) {
      tried.add(0, IntStream.range(0, keyCount).boxed().toList());
    }
    Optional<Offer> best =
        tried.stream()
            .flatMap(keys -> withKeys(source, keys, place, planning, obstacles::add).stream())
            .max(Comparator.comparingDouble(Offer::stake));
    if (best.isEmpty()) {
      place.declined(
          obstacles.isEmpty() ? "its key does not come from one table" : obstacles.get(0));
    }
    return best;
  }

  private static Optional<String> whyNotInSession(StageSource source, Planning planning) {
    if (!planning.session().subqueryReuseEnabled() || !planning.session().exchangeReuseEnabled()) {
      return Optional.of("Spark's reuse of exchanges or of subqueries is off");
    } else if (planning.isNative() && source.isBroadcast()) {
      return Optional.of("Comet has no filter that is made of a broadcast");
    }
    // Spark's subqueries share a few threads, so one that waited for another could deadlock.
    return (planning.isNative() || source.isBroadcast())
            && source.node().plan.containsPattern(TreePattern.PLAN_EXPRESSION())
        ? Optional.of("its source has a subquery or a filter of its own")
        : Optional.empty();
  }

  private static Optional<Offer> withKeys(
      StageSource source,
      List<Integer> indexes,
      Decisions.Place place,
      Planning planning,
      Consumer<String> obstacles) {
    JoinKeys equal = source.join().joinKeys();
    List<Expression> keys = indexes.stream().map(equal.side(source.side())::get).toList();
    List<Expression> probed = indexes.stream().map(equal.side(1 - source.side())::get).toList();
    Optional<String> obstacle = source.whyNotFor(keys);
    obstacle.ifPresent(obstacles);
    Targets search = new Targets(obstacles);
    List<Placement> target = new ArrayList<>();
    double stake = 0;
    for (List<Placement> together :
        obstacle.isPresent()
            ? List.<List<Placement>>of()
            : source.needsStrictFilter()
                ? search.strictlyBelow(source.target(), probed)
                : search.below(source.target(), probed)) {
      double own =
          together.stream()
              .mapToDouble(
                  placement ->
                      Costs.onTheWay(
                          placement.scan(),
                          source.join(),
                          above -> keptBy(above, placement.scan()),
                          planning.estimates()))
              .sum();
      Optional<String> against =
          !planning.isForced() && own < Selection.LEAST_STAKE
              ? Optional.of(FilterOutcomes.LITTLE_AT_STAKE)
              : together.stream()
                  .flatMap(placement -> whyNotAt(placement, source, planning).stream())
                  .findFirst();
      against.ifPresent(obstacles);
      if (against.isEmpty()) {
        together.stream().filter(placement -> !target.contains(placement)).forEach(target::add);
        stake += own;
      }
    }
    return target.isEmpty()
        ? Optional.empty()
        : Optional.of(new Offer(source, keys, target, stake, place));
  }

  /**
   * The share of a scan's rows that a node above it keeps, by the conditions on the other side of a
   * join.
   */
  private static double keptBy(PlanNode node, PlanNode scan) {
    return node.plan instanceof Join join && JoinSides.keepsOnlyMatches(join)
        ? Math.max(
            Selection.LEAST_KEPT_BY_A_JOIN,
            Estimates.keptBelow(node.children.get(scan.isWithin(node.children.get(0)) ? 1 : 0)))
        : 1;
  }

  private static Optional<String> whyNotAt(
      Placement placement, StageSource source, Planning planning) {
    List<Expression> filters =
        placement.scan().scanConditions().stream().filter(FilterForm::makesUp).toList();
    if (OuterJoins.needRowOf(placement.scan())
        && (!filters.isEmpty() || placement.kind() == Placement.Kind.STRICT)) {
      return Optional.of(OuterJoins.COULD_LOSE_ORDER);
    } else if (source.isBroadcast()
        && placement.keys().stream().allMatch(key -> Estimates.prunes(key, placement.scan()))) {
      return Optional.of("Spark's own partition pruning serves such a key");
    } else if (!planning.isForced()
        && !source.isBroadcast()
        && !source.isSelective(planning.estimates())
        && !filters.isEmpty()) {
      return Optional.of("a join filter drops those rows already");
    }
    return FilterForm.of(planning).whyNotAt(placement);
  }

  /** Filters that share a job share its cost. */
  private static List<Offer> affordable(List<Offer> offers, Planning planning) {
    SourceEstimates estimates = new SourceEstimates(planning.estimates(), FilterForm.of(planning));
    Map<Object, Double> stakes =
        offers.stream()
            .collect(Collectors.groupingBy(Offer::job, Collectors.summingDouble(Offer::stake)));
    return kept(
        offers,
        "reading that shuffle again may cost more than it saves",
        offer -> {
          double testing = offer.target().stream().mapToDouble(estimates::costOfTesting).sum();
          return planning.isForced()
              || offer.source().cost(planning.estimates()) / requireNonNull(stakes.get(offer.job()))
                      + testing / offer.stake()
                  <= Costs.mostForStageFilter(offer.source().isSelective(planning.estimates()));
        });
  }

  /** A filter inside a source would make it differ from its copy in the subquery. */
  private static List<Offer> apart(List<Offer> offers) {
    List<Offer> taken = new ArrayList<>();
    return kept(
        offers,
        "another filter lies in its source, or has its source there",
        offer ->
            taken.stream().noneMatch(other -> changes(offer, other) || changes(other, offer))
                && taken.add(offer));
  }

  private static boolean changes(Offer offer, Offer other) {
    List<PlanNode> inSource = other.source().node().all();
    return offer.target().stream().anyMatch(placement -> inSource.contains(placement.scan()));
  }

  private static List<Offer> equalForTwins(List<Offer> offers, List<PlanNode> scans) {
    Map<PlanNode, List<Object>> filters = new HashMap<>();
    offers.forEach(
        offer ->
            offer
                .target()
                .forEach(
                    placement ->
                        filters
                            .computeIfAbsent(placement.scan(), scan -> new ArrayList<>())
                            .add(offer.identity(placement))));
    Set<PlanNode> unequal =
        Twins.among(scans, filters.keySet()).stream()
            .filter(
                twins ->
                    twins.stream()
                            .map(scan -> filters.getOrDefault(scan, List.of()))
                            .distinct()
                            .count()
                        > 1)
            .flatMap(List::stream)
            .collect(Collectors.toSet());
    return unequal.isEmpty()
        ? offers
        : equalForTwins(
            kept(
                offers,
                "Spark runs its scan once for several parts of the query, which want other rows",
                offer -> offer.target().stream().map(Placement::scan).noneMatch(unequal::contains)),
            scans);
  }

  private static List<Offer> kept(List<Offer> offers, String otherwise, Predicate<Offer> test) {
    List<Offer> kept = new ArrayList<>();
    for (Offer offer : offers) {
      if (test.test(offer)) {
        kept.add(offer);
      } else {
        offer.place().declined(otherwise);
      }
    }
    return kept;
  }

  private static LogicalPlan withFilters(PlanNode query, List<Offer> offers, Planning planning) {
    JoinFilters.checkLinkage();
    FilterForm form = FilterForm.of(planning);
    int maxBytes = FilterBudget.bytesForEach(offers.size(), planning.context());
    Listings listings = new Listings();
    Map<PlanNode, List<Expression>> conditions = new HashMap<>();
    Map<PlanNode, List<ExprId>> endingAt = new HashMap<>();
    for (Offer offer : offers) {
      StageSource source = offer.source();
      if (!source.isBroadcast()) {
        var unused = listings.add(source.node().plan);
      }
      SubqueryExpression keys = source.subquery(offer.keys(), form, maxBytes, planning.estimates());
      keys.plan().setTagValue(FaroKeysExec.PLACE, offer.place());
      endingAt.computeIfAbsent(source.join(), join -> new ArrayList<>()).add(keys.exprId());
      for (Placement placement : offer.target()) {
        // Spark's subquery of a broadcast has the tested key as its child.
        Expression filter = ((Expression) keys).mapChildren(key -> placement.keys().get(0));
        KeyProbe.Mode mode =
            placement.kind() == Placement.Kind.STRICT
                ? KeyProbe.Mode.NEVER_PAUSES
                : OuterJoins.needRowOf(placement.scan())
                    ? KeyProbe.Mode.KEEPS_A_ROW
                    : KeyProbe.Mode.MAY_PAUSE;
        conditions
            .computeIfAbsent(placement.scan(), scan -> new ArrayList<>())
            .add(form.test(placement.keys(), filter, mode));
      }
      offer.place().fired("it drops rows that have no partner there");
    }
    return listings.pinIn(
        query.rebuild(
            (node, plan) -> {
              endingAt
                  .getOrDefault(node, List.of())
                  .forEach(filter -> KeepUnfilteredSizes.upTo(plan, filter));
              return Nodes.filter(conditions.getOrDefault(node, List.of()), plan);
            }));
  }
}
