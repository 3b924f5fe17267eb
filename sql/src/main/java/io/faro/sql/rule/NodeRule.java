package io.faro.sql.rule;

import io.faro.sql.compat.Trees;
import io.faro.sql.plan.PlanNode;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;

/**
 * A rule that looks at one node at a time, and returns a rewrite or the reason why not. Spark runs
 * equal parts of a query once only if they stay equal, so such twins are all rewritten, or none is.
 */
public abstract class NodeRule implements SqlRule {
  private record Pending(Decisions.Place place, Outcome.Deferred outcome) {}

  private record Rewrite(Decisions.Place place, Outcome.Fired<LogicalPlan> outcome) {}

  private final TreeNodeTag<Pending> pending = new TreeNodeTag<>(getClass().getName());

  /** Whether users would expect the rule to act here, so that it owes them a reason if not. */
  protected abstract boolean matches(PlanNode node);

  /** What the rule would make, such as "hash join of `sales` with `days`". */
  protected abstract String subject(PlanNode node);

  /** The {@code twins} include the node. They differ only in what lies above them. */
  protected abstract Outcome<LogicalPlan> rewrite(
      PlanNode node, List<PlanNode> twins, Planning planning);

  @Override
  public final LogicalPlan optimize(PlanNode query, Planning planning) {
    List<PlanNode> nodes = query.all();
    nodes.forEach(node -> node.plan.unsetTagValue(pending));
    List<PlanNode> matches = nodes.stream().filter(this::matches).toList();
    Map<PlanNode, Rewrite> rewrites = new LinkedHashMap<>();
    Map<PlanNode, Pending> deferred = new HashMap<>();
    matches.stream()
        .collect(
            Collectors.groupingBy(
                node -> matches.size() > 1 ? node.plan.canonicalized() : node.plan,
                LinkedHashMap::new,
                Collectors.toList()))
        .values()
        .forEach(twins -> decide(twins, planning, rewrites, deferred));
    LogicalPlan result = rewrites.isEmpty() ? query.plan : rewritten(query, rewrites);
    // Only now, so that a rule that fails leaves nothing behind.
    deferred.forEach((node, waiting) -> node.plan.setTagValue(pending, waiting));
    return result;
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

  private void decide(
      List<PlanNode> twins,
      Planning planning,
      Map<PlanNode, Rewrite> rewrites,
      Map<PlanNode, Pending> deferred) {
    Decisions.Place place = planning.place(subject(twins.get(0)));
    Map<PlanNode, Outcome<LogicalPlan>> outcomes = new LinkedHashMap<>();
    for (PlanNode twin : twins) {
      Outcome<LogicalPlan> outcome = rewrite(twin, twins, planning);
      if (outcome instanceof Outcome.Declined<LogicalPlan> declined) {
        place.declined(declined.reason());
        return;
      }
      outcomes.put(twin, outcome);
    }
    outcomes.forEach(
        (twin, outcome) -> {
          if (outcome instanceof Outcome.Fired<LogicalPlan> fired) {
            rewrites.put(twin, new Rewrite(place, fired));
          } else if (outcome instanceof Outcome.Deferred later) {
            place.awaits(later.until());
            deferred.put(twin, new Pending(place, later));
          }
        });
  }

  @Override
  public final SparkPlan beforeStage(SparkPlan plan, Stage stage) {
    return plan.exists(operator -> pendingAt(operator).isPresent())
            && stage.rule().isOn(SQLConf.get())
        ? settle(List.of(plan), stage)
        : plan;
  }

  private Optional<Pending> pendingAt(SparkPlan operator) {
    return operator.logicalLink().isDefined()
        ? Trees.tag(operator.logicalLink().get(), pending)
            .filter(waiting -> waiting.outcome().operator().isInstance(operator))
        : Optional.empty();
  }

  /** Makes the deferred decisions at the path's first operator and below it, from the bottom up. */
  private SparkPlan settle(List<SparkPlan> path, Stage stage) {
    SparkPlan done =
        path.get(0)
            .mapChildren(
                child -> settle(Stream.concat(Stream.of(child), path.stream()).toList(), stage));
    Pending waiting = pendingAt(path.get(0)).orElse(null);
    if (waiting == null) {
      return done;
    }
    Outcome<SparkPlan> outcome =
        waiting.outcome().decision().apply(Trees.withFirst(path, done), stage);
    waiting.place().record(outcome);
    waiting.place().publish(stage.context());
    return outcome instanceof Outcome.Fired<SparkPlan> fired ? fired.plan() : done;
  }
}
