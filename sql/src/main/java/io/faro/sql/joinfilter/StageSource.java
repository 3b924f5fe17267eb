package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Costs;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.Repeatable;
import io.faro.sql.plan.RowOrder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import scala.Option;

/**
 * One side of a join, whose keys are taken from the shuffle or the broadcast that the join needs
 * anyway.
 *
 * @param side the child of the join that gives the keys
 */
record StageSource(PlanNode join, int side) {
  /** These give the same rows whenever they get the same ones, unless they {@link #chooses}. */
  private static final List<Class<?>> STEADY =
      List.of(
          Project.class,
          Filter.class,
          Join.class,
          Union.class,
          Aggregate.class,
          Window.class,
          WindowGroupLimit.class,
          Generate.class,
          Expand.class,
          Sort.class,
          RepartitionByExpression.class);

  PlanNode node() {
    return join.children.get(side);
  }

  PlanNode target() {
    return join.children.get(1 - side);
  }

  /** Without those of subqueries. */
  private static Stream<PlanNode> andBelow(PlanNode node) {
    return Stream.concat(Stream.of(node), node.children.stream().flatMap(StageSource::andBelow));
  }

  private static boolean isRowByRow(PlanNode node) {
    return node.isScan() || node.plan instanceof Project || node.plan instanceof Filter;
  }

  /** Whether a second scan would not do, and an exchange has its rows. */
  boolean isOfInterest(Estimates estimates) {
    if (andBelow(node()).allMatch(StageSource::isRowByRow)) {
      return hasManyFiles(estimates)
          || (node().scans().noneMatch(scan -> Repeatable.readsTheSameTwice(scan.plan))
              && (join.isShuffleJoin() || isBroadcast()));
    }
    return join.isShuffleJoin()
        || andBelow(node())
            .dropWhile(StageSource::isRowByRow)
            .limit(1)
            .anyMatch(top -> Costs.perRow(top) > 0);
  }

  /** Whether it is a scan whose shuffle is read more quickly than its files are opened again. */
  boolean hasManyFiles(Estimates estimates) {
    return join.isShuffleJoin()
        && andBelow(node()).allMatch(StageSource::isRowByRow)
        && !isPrunedFromOutside()
        && node()
            .scans()
            .allMatch(
                scan ->
                    Costs.OPENING_A_FILE * estimates.files(scan, scan.scanConditions())
                        > cost(estimates));
  }

  /** Spark would not find that broadcast from a subquery, and so would read the table again. */
  private boolean isPrunedFromOutside() {
    return node()
        .scans()
        .flatMap(scan -> scan.scanConditions().stream())
        .anyMatch(
            condition ->
                condition instanceof DynamicPruningSubquery pruning
                    && andBelow(node())
                        .noneMatch(each -> each.plan.sameResult(pruning.buildQuery())));
  }

  /** Whether its one stage ends in a broadcast, which is never computed again. */
  boolean isBroadcast() {
    Join plan = (Join) join.plan;
    Option<HintInfo> hint = side == 0 ? plan.hint().leftHint() : plan.hint().rightHint();
    return !join.isShuffleJoin()
        && andBelow(node()).allMatch(StageSource::isRowByRow)
        && (hint.exists(given -> given.strategy().contains(BROADCAST$.MODULE$))
            || InjectRuntimeFilter.canBroadcastBySize(node().plan, plan.conf()));
  }

  /** Whether it has a condition that no filter from a scan has applied. */
  boolean isSelective(Estimates estimates) {
    if (hasManyFiles(estimates)) {
      // A composite key is nearly unique, so a smaller table can match only part of a larger.
      return Estimates.keptBelow(node()) < 1
          || (exchangeKeys().size() > 1 && 2 * rows(estimates) < estimates.rowsBelow(target()));
    }
    return andBelow(node())
        .anyMatch(
            each ->
                (each.plan instanceof Join inner && inner.joinType() instanceof LeftAnti$)
                    || (each.plan instanceof Filter filter
                        && Estimates.kept(filter.condition()) < 1
                        && !FilterForm.makesUp(filter.condition())
                        && !(andBelow(each).allMatch(StageSource::isRowByRow)
                            && each.scans()
                                .allMatch(scan -> Repeatable.readsTheSameTwice(scan.plan)))));
  }

  /** A job that reads the last shuffle once more, and repeats the steps after it. */
  double cost(Estimates estimates) {
    return isBroadcast() ? 0 : Costs.ofStageFilter(rows(estimates));
  }

  double rows(Estimates estimates) {
    double rows = node().scans().mapToDouble(estimates::rowsAfterConditions).max().orElse(0);
    return andBelow(node()).anyMatch(each -> each.plan instanceof Aggregate)
        ? Costs.AGGREGATING_A_ROW * rows
        : rows;
  }

  /**
   * Whether the rows that a node gives may depend on the order in which it gets its own, as those
   * of {@code dropDuplicates} do.
   */
  private static boolean chooses(PlanNode node) {
    return node.plan instanceof Window
        || node.plan instanceof WindowGroupLimit
        || (node.plan instanceof Aggregate && RowOrder.seesOrder(node.plan));
  }

  /**
   * Whether the filter and the join may see other choices. Each key must then lose all its rows or
   * none, so that its result is that of one of them.
   */
  boolean needsStrictFilter() {
    return andBelow(node()).anyMatch(StageSource::chooses);
  }

  /**
   * Why it cannot give these keys, if that is so. A stage that is computed again must give the
   * same.
   */
  Optional<String> whyNotFor(List<Expression> keys) {
    if (isBroadcast()) {
      return placeOf(keys.get(0)) < 0
          ? Optional.of("the broadcast has null-safe keys")
          : Optional.empty();
    } else if (isPrunedFromOutside()) {
      return Optional.of("a later join prunes its source's partitions");
    } else if (needsStrictFilter() && !JoinSides.keepsOnlyMatches((Join) join.plan)) {
      return Optional.of("its source's rows may depend on the order in which they arrive");
    }
    return whyUnsteady(node(), Optional.of(keys));
  }

  private static Optional<String> whyUnsteady(PlanNode node, Optional<List<Expression>> keys) {
    LogicalPlan plan = node.plan;
    if (node.isScan()) {
      return Repeatable.readsItsColumnsTwice(plan) && !Sources.isChangedByPruning(node)
          ? Optional.empty()
          : Optional.of(
              "its source is "
                  + Names.kind(plan)
                  + ", which may give other rows if its stage is lost; a broadcast of it would do");
    } else if (STEADY.stream().noneMatch(type -> type.isInstance(plan))
        || !Trees.expressions(plan).stream().allMatch(Expressions::isPure)) {
      return Optional.of(
          "its source has "
              + Names.kind(plan)
              + ", which may give other rows if its stage is lost");
    }
    for (int child = 0; child < node.children.size(); child++) {
      int index = child;
      Optional<List<Expression>> below =
          keys.filter(known -> !(plan instanceof Expand))
              .flatMap(known -> Lineage.inChild(node, index, known));
      if (chooses(node)
          && below.filter(known -> Lineage.areConstantInGroups(known, plan)).isEmpty()) {
        return Optional.of("its source's keys may depend on the order in which rows arrive");
      }
      Optional<String> obstacle = whyUnsteady(node.children.get(child), below);
      if (obstacle.isPresent()) {
        return obstacle;
      }
    }
    return Optional.empty();
  }

  private List<Expression> exchangeKeys() {
    return Trees.shuffleKeys((Join) join.plan, side);
  }

  private int placeOf(Expression key) {
    return exchangeKeys().stream()
        .map(Expression::canonicalized)
        .toList()
        .indexOf(key.canonicalized());
  }

  /** The subquery for some of its keys. */
  SubqueryExpression subquery(
      List<Expression> keys, FilterForm form, int maxBytes, Estimates estimates) {

    if (isBroadcast()) {
      return Nodes.keysOfBroadcast(keys.get(0), node().plan, exchangeKeys(), placeOf(keys.get(0)));
    }
    ScalarSubquery subquery =
        form.subquery(form.asInteger(keys), node().plan, rows(estimates), maxBytes);
    if (join.isShuffleJoin()) {
      AggregateInput.set(subquery.plan(), AggregateInput.Kind.ROWS_BY_KEYS, exchangeKeys());
    }
    return subquery;
  }
}
