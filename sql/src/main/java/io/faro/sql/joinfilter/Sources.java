package io.faro.sql.joinfilter;

import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.Repeatable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/**
 * Follows a join's keys down to the scans that they come from. A scan has every key that the join
 * will see, and usually more, so only the scan is repeated and not the work above it.
 */
final class Sources {
  /** These pass some of their input's values on, and make up none in its columns. */
  private static final List<Class<?>> PASS_VALUES_ON =
      List.of(
          Project.class,
          Filter.class,
          Aggregate.class,
          Window.class,
          WindowGroupLimit.class,
          Generate.class,
          Sort.class,
          GlobalLimit.class,
          LocalLimit.class,
          Sample.class,
          RepartitionOperation.class);

  private final Consumer<String> obstacles;

  /** {@code obstacles} hears where a search ends in vain. */
  Sources(Consumer<String> obstacles) {
    this.obstacles = obstacles;
  }

  /** Each of these has all the keys. */
  List<KeySource> below(PlanNode node, List<Expression> keys) {
    LogicalPlan plan = node.plan;
    if (node.isScan()) {
      return Repeatable.readsTheSameTwice(plan) && !isChangedByPruning(node)
          ? List.of(new KeySource(List.of(new KeySource.Scan(node, keys, List.of()))))
          : none(whyNoSource(plan));
    } else if (plan instanceof Join join) {
      return inJoin(node, join, keys);
    } else if (plan instanceof Union) {
      return inUnion(node, keys);
    }
    return PASS_VALUES_ON.stream().anyMatch(type -> type.isInstance(plan))
        ? inChild(node, 0, Lineage.inChild(node, 0, keys))
        : stoppedBy(node);
  }

  private static String whyNoSource(LogicalPlan scan) {
    return FileTables.listing(scan).filter(CatalogFileIndex.class::isInstance).isPresent()
        ? "its source's partitions are listed anew for each scan, since no condition selects them"
        : "its source is " + Names.kind(scan) + ", which may give other rows when read again";
  }

  private List<KeySource> stoppedBy(PlanNode node) {
    return none("the other side's key comes from " + Names.kind(node.plan));
  }

  private List<KeySource> none(String obstacle) {
    obstacles.accept(obstacle);
    return List.of();
  }

  private List<KeySource> inChild(PlanNode node, int child, Optional<List<Expression>> keys) {
    return keys.map(known -> below(node.children.get(child), known))
        .orElseGet(() -> node.plan instanceof Join ? List.of() : stoppedBy(node));
  }

  private List<KeySource> inJoin(PlanNode node, Join join, List<Expression> keys) {
    List<KeySource> all = new ArrayList<>();
    for (int child = 0; child < 2; child++) {
      if (JoinSides.keepsOnlyMatches(join)) {
        all.addAll(inChild(node, child, Lineage.inChildOfMatches(node, child, keys)));
      } else if (JoinSides.isOuterSide(join, child)) {
        all.addAll(inChild(node, child, Lineage.inChild(node, child, keys)));
      }
    }
    return all;
  }

  private List<KeySource> inUnion(PlanNode union, List<Expression> keys) {
    List<KeySource.Scan> scans = new ArrayList<>();
    for (int child = 0; child < union.children.size(); child++) {
      List<KeySource> own = inChild(union, child, Lineage.inChild(union, child, keys));
      if (own.isEmpty()) {
        return List.of();
      }
      scans.addAll(own.get(0).scans());
    }
    return List.of(new KeySource(scans));
  }

  /** Those of a scan's conditions that its second reading can apply too. */
  static List<Expression> repeatableConditions(PlanNode scan) {
    return scan.scanConditions().stream().filter(Sources::isRepeatable).toList();
  }

  private static boolean isRepeatable(Expression condition) {
    return condition instanceof ScalarSubquery subquery
        ? Expressions.hasExactEquality(subquery.dataType())
            && Repeatable.givesTheSameTwice(subquery.plan())
        : Expressions.neverFailsItself(condition)
            && Trees.children(condition).stream().allMatch(Sources::isRepeatable);
  }

  /** Spark prunes such a scan by changing the one object that both readings would share. */
  static boolean isChangedByPruning(PlanNode scan) {
    return scan.plan instanceof DataSourceV2ScanRelation
        && scan.scanConditions().stream().anyMatch(DynamicPruningSubquery.class::isInstance);
  }
}
