package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Finds the scans that Spark may run only once, because they feed equal exchanges or subqueries.
 * Spark finds those by comparing plans, so it still does only if twins get equal filters.
 */
final class Twins {
  /**
   * The lowest plan above a scan that Spark could reuse, and the turns on the way from there to the
   * scan.
   */
  private record Position(LogicalPlan reusable, List<Integer> path) {}

  private Twins() {}

  /** Each list has all twins of at least one of the {@code wanted} scans. */
  static List<List<PlanNode>> among(List<PlanNode> scans, Set<PlanNode> wanted) {
    Set<LogicalPlan> tables =
        wanted.stream().map(scan -> scan.plan.canonicalized()).collect(Collectors.toSet());
    return scans.stream()
        .filter(scan -> tables.contains(scan.plan.canonicalized()))
        .collect(Collectors.groupingBy(Twins::position, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .filter(twins -> !Collections.disjoint(twins, wanted))
        .toList();
  }

  private static Position position(PlanNode scan) {
    List<Integer> path = new ArrayList<>();
    PlanNode node = scan;
    while (node.parent != null && !mayBeExchanged(node, node.parent)) {
      if (node.parent.children.size() > 1) {
        path.add(node.parent.children.indexOf(node));
      }
      node = node.parent;
    }
    return new Position(withoutIdlePruning(node.plan).canonicalized(), path);
  }

  /**
   * Spark drops partition pruning that waits for a broadcast if there is none, so it tells no twins
   * apart.
   */
  private static LogicalPlan withoutIdlePruning(LogicalPlan plan) {
    if (!plan.containsPattern(TreePattern.DYNAMIC_PRUNING_SUBQUERY())) {
      return plan;
    }
    LogicalPlan done = plan.mapChildren(Twins::withoutIdlePruning);
    if (done instanceof Filter filter) {
      List<Expression> kept =
          Trees.conjuncts(filter.condition()).stream()
              .filter(
                  condition ->
                      !(condition instanceof DynamicPruningSubquery pruning
                          && pruning.onlyInBroadcast()
                          && !InjectRuntimeFilter.canBroadcastBySize(
                              pruning.buildQuery(), plan.conf())))
              .toList();
      return kept.isEmpty() ? filter.child() : Nodes.filter(kept, filter.child());
    }
    return done;
  }

  private static boolean mayBeExchanged(PlanNode input, PlanNode parent) {
    if (parent.plan instanceof Join join) {
      return parent.isShuffleJoin()
          || !join.hint().isEmpty()
          || parent.joinKeys().left().isEmpty()
          || InjectRuntimeFilter.canBroadcastBySize(input.plan, join.conf());
    }
    return !(parent.plan instanceof Project
        || parent.plan instanceof Filter
        || parent.plan instanceof Generate
        || parent.plan instanceof Union);
  }
}
