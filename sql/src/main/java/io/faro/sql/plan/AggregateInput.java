package io.faro.sql.plan;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * How an aggregate wants its input, if not as Spark would shuffle it. The aggregate's node carries
 * this as a tag. Without the tag it is Spark's ordinary aggregate, which is slower and as right.
 *
 * @param id tells this aggregate from others of the query
 * @param columns the aggregate's own, since Spark copies tags to nodes that replace another
 */
public record AggregateInput(Kind kind, List<Expression> keys, ExprId id, List<ExprId> columns) {
  public enum Kind {
    /**
     * Nothing is shuffled, so each task gives its own groups. A later step merges or ignores the
     * repeats.
     */
    WITHIN_TASKS,
    /** The groups are shuffled by these keys, which are the same throughout a group. */
    GROUPS_BY_KEYS,
    /**
     * The rows are shuffled by these keys before the first step, so that Spark finds a join's
     * exchange again.
     */
    ROWS_BY_KEYS
  }

  private static final TreeNodeTag<AggregateInput> TAG = new TreeNodeTag<>("faro.aggregateInput");

  /** Tags a new aggregate, and returns it. */
  public static LogicalPlan set(LogicalPlan aggregate, Kind kind, List<Expression> keys) {
    aggregate.setTagValue(
        TAG,
        new AggregateInput(kind, keys, NamedExpression$.MODULE$.newExprId(), idsOf(aggregate)));
    return aggregate;
  }

  private static List<ExprId> idsOf(LogicalPlan plan) {
    return Trees.output(plan).stream().map(Attribute::exprId).toList();
  }

  public static Optional<AggregateInput> of(LogicalPlan node) {
    return node instanceof Aggregate
        ? Trees.tag(node, TAG).filter(input -> input.columns.equals(idsOf(node)))
        : Optional.empty();
  }

  /** The id of an aggregate within tasks, if the node is one. */
  public static Optional<ExprId> partial(LogicalPlan node) {
    return of(node).filter(input -> input.kind == Kind.WITHIN_TASKS).map(AggregateInput::id);
  }

  /**
   * Before a plan is optimised once more, since the optimizer takes an aggregate's groups to be
   * distinct.
   */
  public static void clear(LogicalPlan plan) {
    if (plan.containsPattern(TreePattern.AGGREGATE())) {
      new PlanNode(plan, null).all().forEach(node -> node.plan.unsetTagValue(TAG));
    }
  }

  /** Spark's operators for the aggregate, which ask for this input. */
  public SparkPlan plan(LogicalPlan aggregate, SparkSession session) {
    SparkPlan last = Operators.ofAggregate(aggregate, session);
    return kind == Kind.ROWS_BY_KEYS
        ? last.mapChildren(first -> Operators.clusteredBy(keys, first))
        : Operators.clusteredBy(keys, last);
  }
}
