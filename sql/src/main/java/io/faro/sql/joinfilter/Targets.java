package io.faro.sql.joinfilter;

import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;

/**
 * Follows a join's keys down to the scans whose rows may be dropped if their key cannot join. A
 * <em>target</em> is a list of placements that are made together or not at all.
 */
final class Targets {
  private record Search(PlanNode node, List<Expression> keys, boolean strict) {}

  /** An outer join searches its outer side twice, so each of a chain would double the work. */
  private final Map<Search, List<List<Placement>>> found = new HashMap<>();

  private final Consumer<String> obstacles;

  /** {@code obstacles} hears where a search ends in vain. */
  Targets(Consumer<String> obstacles) {
    this.obstacles = obstacles;
  }

  /** Each of these may be used, alone or with the others. */
  List<List<Placement>> below(PlanNode node, List<Expression> keys) {
    return find(node, keys, false);
  }

  /** Each of these rids the node's output of all rows that fail the filter. */
  List<List<Placement>> strictlyBelow(PlanNode node, List<Expression> keys) {
    return find(node, keys, true);
  }

  /** If {@code strict}, each target rids the node's output of all rows that fail the filter. */
  private List<List<Placement>> find(PlanNode node, List<Expression> keys, boolean strict) {
    Search search = new Search(node, keys, strict);
    List<List<Placement>> targets = found.get(search);
    if (targets == null) {
      targets = search(node, keys, strict);
      found.put(search, targets);
    }
    return targets;
  }

  private List<List<Placement>> search(PlanNode node, List<Expression> keys, boolean strict) {
    LogicalPlan plan = node.plan;
    if (plan instanceof HiveTableRelation table && prunesPartitions(keys, table)) {
      obstacles.accept("a Hive table does not count the rows of the partitions that it skips");
      return List.of();
    } else if (node.isScan()) {
      return List.of(
          List.of(new Placement(node, keys, strict ? Placement.Kind.STRICT : Placement.Kind.FREE)));
    } else if (Expressions.dependsOnRowPositions(plan) || Expressions.hasEffects(plan)) {
      return stoppedBy(node);
    } else if (plan instanceof Join join) {
      return inJoin(node, join, keys, strict);
    } else if (plan instanceof Union) {
      return inUnion(node, keys, strict);
    } else if (plan instanceof Aggregate) {
      // Nobody reads a partial result whose group has no partner.
      return inChild(node, 0, keys, strict || AggregateInput.partial(plan).isEmpty());
    } else if (plan instanceof Window || plan instanceof WindowGroupLimit) {
      return Lineage.areConstantInGroups(keys, plan)
          ? inChild(node, 0, keys, true)
          : stoppedBy(node);
    }
    return treatsRowsSeparately(plan) ? inChild(node, 0, keys, strict) : stoppedBy(node);
  }

  private static boolean prunesPartitions(List<Expression> keys, HiveTableRelation table) {
    return keys.stream()
        .allMatch(key -> FileTables.readsOnly(key, table.tableMeta().partitionSchema()));
  }

  private List<List<Placement>> stoppedBy(PlanNode node) {
    obstacles.accept("its key comes through " + Names.kind(node.plan));
    return List.of();
  }

  private static boolean treatsRowsSeparately(LogicalPlan plan) {
    return plan instanceof Project
        || plan instanceof Filter
        || plan instanceof Generate
        || plan instanceof Sort
        // Without expressions it deals rows out in turn.
        || (plan instanceof RepartitionByExpression && !Trees.expressions(plan).isEmpty());
  }

  private List<List<Placement>> inChild(
      PlanNode node, int child, List<Expression> keys, boolean strict) {
    return Lineage.inChild(node, child, keys)
        .map(below -> find(node.children.get(child), below, strict))
        .orElseGet(() -> node.plan instanceof Join ? List.of() : stoppedBy(node));
  }

  private List<List<Placement>> inUnion(PlanNode union, List<Expression> keys, boolean strict) {
    List<List<Placement>> all = new ArrayList<>();
    for (int child = 0; child < union.children.size(); child++) {
      List<List<Placement>> own = inChild(union, child, keys, strict);
      if (strict && own.isEmpty()) {
        return List.of();
      }
      all.addAll(own);
    }
    return strict ? List.of(together(all)) : all;
  }

  private List<List<Placement>> inJoin(
      PlanNode node, Join join, List<Expression> keys, boolean strict) {
    List<List<Placement>> all = new ArrayList<>();
    for (int child = 0; child < 2; child++) {
      if (JoinSides.keepsOnlyMatches(join)) {
        all.addAll(amongMatches(node, child, keys, strict));
      } else if (JoinSides.isOuterSide(join, child)) {
        all.addAll(inChild(node, child, keys, strict));
        all.addAll(oppositeOuterSide(node, child, keys));
      }
    }
    return all;
  }

  private List<List<Placement>> amongMatches(
      PlanNode join, int child, List<Expression> keys, boolean strict) {
    return Lineage.inChildOfMatches(join, child, keys)
        .map(below -> find(join.children.get(child), below, strict))
        .orElse(List.of());
  }

  /** Once the outer side has lost every row with a key, that key matches nothing opposite. */
  private List<List<Placement>> oppositeOuterSide(PlanNode join, int outer, List<Expression> keys) {
    List<List<Placement>> opposite = amongMatches(join, 1 - outer, keys, false);
    List<Placement> needed =
        opposite.isEmpty() ? List.of() : together(inChild(join, outer, keys, true));
    return needed.isEmpty()
        ? List.of()
        : opposite.stream()
            .map(
                target ->
                    together(List.of(target.stream().map(Targets::dependent).toList(), needed)))
            .toList();
  }

  private static Placement dependent(Placement placement) {
    return placement.kind() == Placement.Kind.FREE
        ? new Placement(placement.scan(), placement.keys(), Placement.Kind.DEPENDENT)
        : placement;
  }

  private static List<Placement> together(List<List<Placement>> targets) {
    return targets.stream().flatMap(List::stream).distinct().toList();
  }
}
