package io.faro.sql.compat;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SortOrder$;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection$;
import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.PlanLater;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import scala.Option;

/** Reads and makes Spark's own physical operators. */
public final class Operators {
  private static final Method LEFT_KEYS =
      Reflection.method(ShuffledHashJoinExec.class, "leftKeys", 0);
  private static final Method RIGHT_KEYS =
      Reflection.method(ShuffledHashJoinExec.class, "rightKeys", 0);
  private static final Method ORDERING = Reflection.method(QueryPlan.class, "outputOrdering", 0);
  private static final Method SATISFIES =
      Reflection.method(SortOrder$.class, "orderingSatisfies", 2);
  private static final Method SPECS =
      Reflection.method(AQEShuffleReadExec.class, "partitionSpecs", 0);

  private static volatile boolean checked;

  private Operators() {}

  /** Throws a {@link LinkageError} now, if a hash join could not be turned back later. */
  public static void checkLinkage() {
    if (!checked) {
      SparkPlan input = new PlanLater(new OneRowRelation());
      List<Expression> keys = List.of(Literal$.MODULE$.apply(0));
      var unused =
          asMergeJoin(
              Reflection.create(
                  ShuffledHashJoinExec.class,
                  keys,
                  keys,
                  Inner$.MODULE$,
                  BuildLeft$.MODULE$,
                  Option.empty(),
                  input,
                  input,
                  false));
      checked = true;
    }
  }

  /** The optimised plan from which a whole physical plan was made, if Spark remembers it. */
  public static Optional<LogicalPlan> logicalPlanOf(SparkPlan plan) {
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return logicalPlanOf(adaptive.inputPlan());
    } else if (plan instanceof WholeStageCodegenExec
        || plan instanceof ColumnarToRowExec
        || plan instanceof InputAdapter) {
      return logicalPlanOf(Trees.children(plan).get(0));
    }
    return plan.logicalLink().isDefined()
        ? Optional.of(plan.logicalLink().get())
        : Optional.empty();
  }

  public static boolean buildsLeft(ShuffledHashJoinExec join) {
    return join.buildSide().equals(BuildLeft$.MODULE$);
  }

  public static List<Expression> buildKeys(ShuffledHashJoinExec join) {
    return Reflection.list(buildsLeft(join) ? LEFT_KEYS : RIGHT_KEYS, join);
  }

  /** The same join as a merge join over sorted inputs. */
  public static SparkPlan asMergeJoin(ShuffledHashJoinExec join) {
    List<Expression> leftKeys = Reflection.list(LEFT_KEYS, join);
    List<Expression> rightKeys = Reflection.list(RIGHT_KEYS, join);
    return Reflection.create(
        SortMergeJoinExec.class,
        leftKeys,
        rightKeys,
        join.joinType(),
        join.condition(),
        sorted(join.left(), ascending(leftKeys)),
        sorted(join.right(), ascending(rightKeys)),
        join.isSkewJoin());
  }

  private static List<SortOrder> ascending(List<Expression> keys) {
    return keys.stream()
        .map(
            key ->
                Reflection.create(
                    SortOrder.class, key, Ascending$.MODULE$, NullsFirst$.MODULE$, List.of()))
        .toList();
  }

  public static List<SortOrder> ordering(SparkPlan plan) {
    return Reflection.list(ORDERING, plan);
  }

  /** The plan itself if each of its partitions already has this order. */
  public static SparkPlan sorted(SparkPlan plan, List<SortOrder> order) {
    return (Boolean) Reflection.call(SATISFIES, SortOrder$.MODULE$, ordering(plan), order)
        ? plan
        : Reflection.create(SortExec.class, order, false, plan);
  }

  /** Which part of the shuffle each task reads. */
  public static List<ShufflePartitionSpec> partitionSpecs(AQEShuffleReadExec read) {
    return Reflection.list(SPECS, read);
  }

  /** A function from a row to a row of these values, whose references must be bound. */
  public static UnsafeProjection projection(List<Expression> values) {
    return UnsafeProjection$.MODULE$.createObject(Reflection.seq(values));
  }
}
