package io.faro.sql.rule;

import io.faro.sql.compat.Trees;
import io.faro.sql.plan.PlanNode;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A rule that looks at one node at a time, and returns a rewrite or the reason why not. Spark runs
 * equal parts of a query once only if they stay equal, so such twins are all rewritten, or none is.
 */
public abstract class NodeRule implements SqlRule {

  private record Rewrite(Decisions.Place place, Outcome.Fired<LogicalPlan> outcome) {}

  /** Whether users would expect the rule to act here, so that it owes them a reason if not. */
  protected abstract boolean matches(PlanNode node);

  /** What the rule would make, such as "grouping of `sales` before its rows are expanded". */
  protected abstract String subject(PlanNode node);

  /** The {@code twins} include the node. They differ only in what lies above them. */
  protected abstract Outcome<LogicalPlan> rewrite(
      PlanNode node, List<PlanNode> twins, Planning planning);

  @Override
  public final LogicalPlan optimize(PlanNode query, Planning planning) {
    List<PlanNode> matches = query.all().stream().filter(this::matches).toList();
    Map<PlanNode, Rewrite> rewrites = new LinkedHashMap<>();

    matches.stream()
        .collect(
            Collectors.groupingBy(
                node -> matches.size() > 1 ? node.plan.canonicalized() : node.plan,
                LinkedHashMap::new,
                Collectors.toList()))
        .values()
        .forEach(twins -> decide(twins, planning, rewrites));
    return rewrites.isEmpty() ? query.plan : rewritten(query, rewrites);
  }

  private static LogicalPlan rewritten(PlanNode query, Map<PlanNode, Rewrite> rewrites) {
    Map<PlanNode, LogicalPlan> plans = new HashMap<>();
    rewrites.forEach((node, rewrite) -> plans.put(node, rewrite.outcome().plan()));
    LogicalPlan result = query.replace(plans);
    if (distinctShuffles(new PlanNode(result, null)) > distinctShuffles(query)) {
      rewrites
          .values()
          .forEach(
              rewrite ->
                  rewrite
                      .place()
                      .declined("Spark would then no longer run a shuffle once for several joins"));
      return query.plan;
    }
    rewrites.values().forEach(rewrite -> rewrite.place().fired(rewrite.outcome().reason()));
    return result;
  }

  /** Those of joins. */
  private static long distinctShuffles(PlanNode query) {
    return query.all().stream()
        .filter(PlanNode::isShuffleJoin)
        .flatMap(
            join ->
                Stream.of(0, 1)
                    .map(
                        side -> {
                          LogicalPlan input = join.children.get(side).plan;
                          return List.of(
                              input.canonicalized(),
                              Trees.positions(join.joinKeys().side(side), input));
                        }))
        .distinct()
        .count();
  }

  private void decide(List<PlanNode> twins, Planning planning, Map<PlanNode, Rewrite> rewrites) {
    Decisions.Place place = planning.place(subject(twins.get(0)));
    Map<PlanNode, Rewrite> ofTwins = new LinkedHashMap<>();
    for (PlanNode twin : twins) {
      Outcome<LogicalPlan> outcome =
          twin.isCopiedLater()
              ? Outcome.declined(PlanNode.COPIED_LATER)
              : rewrite(twin, twins, planning);
      if (!(outcome instanceof Outcome.Fired<LogicalPlan> fired)) {
        place.record(outcome);
        return;
      }
      ofTwins.put(twin, new Rewrite(place, fired));
    }
    rewrites.putAll(ofTwins);
  }
}
