package io.faro.sql.hashjoin;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinKeys;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.RowOrder;
import io.faro.sql.rule.NodeRule;
import io.faro.sql.rule.Outcome;
import io.faro.sql.rule.Planning;
import io.faro.sql.rule.Stage;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Just before a stage runs, saves the sort of a merge join's larger side.
 *
 * <pre>
 * HashAggregate                  HashAggregate
 * +- SortMergeJoin               +- ShuffledHashJoin
 *    :- Sort                 =>     :- large shuffle
 *    :  +- large shuffle            +- Sort
 *    +- Sort                           +- small shuffle
 *       +- small shuffle
 * </pre>
 *
 * The smaller side stays sorted, so that the rows of a hot key lie side by side in the table. The
 * rows must go straight into an aggregate. Any other parent may need their order, and generated
 * code would hold all partners of one row in memory for it.
 */
public final class HashJoins extends NodeRule {
  /** Below this, the sort costs next to nothing. */
  private static final long LEAST_ROWS = 250_000;

  /** A row costs more in a table than in a sort, so the other side must have this many for each. */
  private static final long LEAST_ROWS_FOR_EACH_BUILT = 3;

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.JOIN();
  }

  @Override
  protected boolean matches(PlanNode node) {
    return node.isShuffleJoin();
  }

  @Override
  protected String subject(PlanNode join) {
    return "hash join of %s with %s"
        .formatted(Names.tables(join.children.get(0)), Names.tables(join.children.get(1)));
  }

  @Override
  protected Outcome<LogicalPlan> rewrite(PlanNode node, List<PlanNode> twins, Planning planning) {
    Join join = (Join) node.plan;
    RowOrder order =
        Collections.max(
            twins.stream().map(RowOrder::of).toList(), Comparator.comparing(RowOrder::visibility));
    if (planning.isNative()) {
      return declined("Comet runs the join");
    } else if (!planning.session().adaptiveExecutionEnabled()) {
      return declined("it needs adaptive execution, which is off");
    } else if (!join.hint().isEmpty()) {
      return declined("the join has a hint");
    } else if (twins.stream().anyMatch(PlanNode::mustKeepRowPositions)) {
      return declined(
          "a sample or a non-deterministic expression depends on the order of its rows");
    } else if (order.visibility() == RowOrder.Visibility.VISIBLE) {
      return declined(showsIn(order));
    } else if (!hasSuitableCondition(join)) {
      return declined("its condition could behave differently if partners came in another order");
    }
    return new Outcome.Deferred(
        "when both sides have been shuffled",
        BaseJoinExec.class,
        (path, stage) -> replace(path, stage, order));
  }

  private static Outcome<SparkPlan> replace(List<SparkPlan> path, Stage stage, RowOrder order) {
    if (!(path.get(0) instanceof SortMergeJoinExec join)) {
      return declined("Spark has already chosen a join that needs no sort");
    }
    List<JoinInput> sides = JoinInput.smallerFirst(join);
    if (sides.size() < 2) {
      return declined("a side does not come straight from a shuffle");
    }
    JoinInput built = sides.get(0);
    JoinInput streamed = sides.get(1);
    if (!stage.isForced() && streamed.rows() < LEAST_ROWS) {
      return declined("it has too few rows for their sort to matter");
    } else if (!stage.isForced() && streamed.rows() < LEAST_ROWS_FOR_EACH_BUILT * built.rows()) {
      return declined("neither side is much smaller than the other");
    } else if (!built.canBeBuilt()) {
      return declined("Spark cannot build a table of the smaller side for this type of join");
    } else if (!built.hasSuitableKeys()) {
      return declined("a key is a floating-point number, has a collation, or is a computed text");
    }
    SparkPlan hashing = Operators.asHashJoin(join, built.child());
    Consumers consumers = Consumers.of(path, hashing);
    if (!consumers.aggregateAtOnce()) {
      return declined("its rows do not go straight into a hash aggregate");
    } else if (order.visibility() == RowOrder.Visibility.IN_TIES && !consumers.shuffleTheGroups()) {
      return declined(showsIn(order));
    } else if (consumers.readSeveralPartitions()) {
      return declined("one task would hold the tables of several partitions");
    }
    TableMemory memory = TableMemory.of(stage.context());
    long needed = built.table().peakBytes(memory.pageBytes());
    long free = Math.max(0, memory.forTables() - stage.reservedBytes().get());
    if (needed > free) {
      return declined(
          "a table of the smaller side may take %d MB, and a task can count on %d MB"
              .formatted(needed >> 20, free >> 20));
    }
    stage.reservedBytes().addAndGet(needed);
    return fired(
        hashing,
        String.format(
            Locale.ROOT,
            "the smaller side's %,d rows fit in memory, so the other's %,d need no sort",
            built.rows(),
            streamed.rows()));
  }

  private static String showsIn(RowOrder order) {
    return "the order of its rows would show in " + order.observer();
  }

  private static boolean hasSuitableCondition(Join join) {
    Expression condition = join.condition().get();
    return !Expressions.hasEffects(condition)
        && !condition.containsPattern(TreePattern.PLAN_EXPRESSION())
        && (!JoinSides.stopsAtFirstMatch(join.joinType())
            || (Expressions.neverFails(condition) && !meetsSpark52873(join)));
  }

  /**
   * Older patch releases keep one build row for each key even if the key is computed, and the rest
   * of the condition tells rows with that key apart.
   */
  private static boolean meetsSpark52873(Join join) {
    List<Expression> parts = Trees.conjuncts(join.condition().get());
    return parts.size() > JoinKeys.of(join).left().size()
        && parts.stream()
            .filter(part -> part instanceof EqualTo || part instanceof EqualNullSafe)
            .anyMatch(
                equal -> !Trees.children(equal).stream().allMatch(Attribute.class::isInstance));
  }
}
