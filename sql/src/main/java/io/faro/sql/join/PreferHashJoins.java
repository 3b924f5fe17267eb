package io.faro.sql.join;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Guard;
import io.faro.sql.plan.JoinKeys;
import io.faro.sql.plan.Joins;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_HASH$;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import scala.Option;

/**
 * Asks Spark for a hash join, once both sides of a join have been shuffled and one seems to fit.
 *
 * <pre>
 * SortMergeJoin              ShuffledHashJoin
 * :- Sort                    :- stage
 * :  +- stage            =>  +- stage
 * +- Sort
 *    +- stage
 * </pre>
 *
 * It only adds a hint. Spark's planner then sorts for any parent that needs order. {@link
 * ConfirmHashJoins} has the last word.
 */
public final class PreferHashJoins extends Rule<LogicalPlan> {
  /** This very object tells Faro's hint from a user's or Spark's. */
  private static final HintInfo OWN_HINT = new HintInfo(Option.apply(SHUFFLE_HASH$.MODULE$));

  /** Sorting fewer rows takes less time than measuring the build side. */
  private static final double LEAST_ROWS = 500_000;

  /** For Spark's extensions. */
  public PreferHashJoins() {}

  @SuppressWarnings("ReferenceEquality")
  static boolean hasOwnHint(Join join) {
    return Stream.of(join.hint().leftHint(), join.hint().rightHint())
        .anyMatch(hint -> hint.isDefined() && hint.get() == OWN_HINT);
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!plan.containsPattern(TreePattern.JOIN())
        || !SqlSettings.isOn(conf(), SqlSettings.HASH_JOINS)
        || plan.exists(PreferHashJoins::isStreaming)) {
      return plan;
    }
    boolean forced = SqlSettings.isForced(conf(), SqlSettings.HASH_JOINS);
    return Guard.orElse(plan, () -> rewrite(plan, forced));
  }

  private static boolean isStreaming(LogicalPlan plan) {
    return (plan instanceof LogicalQueryStage stage ? stage.logicalPlan() : plan).isStreaming();
  }

  private static LogicalPlan rewrite(LogicalPlan plan, boolean forced) {
    if (!plan.containsPattern(TreePattern.JOIN()) || Expressions.dependsOnRowPositions(plan)) {
      return plan;
    }
    LogicalPlan done = plan.mapChildren(child -> rewrite(child, forced));
    if (done instanceof Join join
        && (join.hint().isEmpty() || hasOwnHint(join))
        && isSuitable(join)) {
      Join plain =
          new Join(join.left(), join.right(), join.joinType(), join.condition(), JoinHint.NONE());
      JoinHint hint = Joins.shuffles(plain) ? chooseBuildSide(plain, forced) : JoinHint.NONE();
      if (!hint.equals(join.hint())) {
        Operators.checkLinkage();
        Join hinted = new Join(join.left(), join.right(), join.joinType(), join.condition(), hint);
        hinted.copyTagsFrom(join);
        return hinted;
      }
    }
    return done;
  }

  private static boolean isSuitable(Join join) {
    JoinType type = join.joinType();
    // A merge join must be able to take over, which it cannot for every type that Spark adds.
    boolean stopsAtFirstMatch =
        type instanceof LeftSemi$ || type instanceof LeftAnti$ || type instanceof ExistenceJoin;
    boolean isOuter =
        type instanceof LeftOuter$ || type instanceof RightOuter$ || type instanceof FullOuter$;
    if (join.condition().isEmpty()
        || !(stopsAtFirstMatch || isOuter || type instanceof InnerLike)) {
      return false;
    }
    Expression condition = join.condition().get();

    // The keys are evaluated once more to measure them, and partners are met in another order.
    return !Expressions.hasEffects(condition)
        && !condition.containsPattern(TreePattern.PLAN_EXPRESSION())
        && (!stopsAtFirstMatch || (Expressions.neverFails(condition) && !meetsSpark52873(join)));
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

  private static JoinHint chooseBuildSide(Join join, boolean forced) {
    double leftRows = shuffledRows(join.left());
    double rightRows = shuffledRows(join.right());
    if (Double.isNaN(leftRows + rightRows) || (!forced && leftRows + rightRows < LEAST_ROWS)) {
      return JoinHint.NONE();
    }
    boolean left =
        isShuffle(join.left()) && InjectRuntimeFilter.canBuildShuffledHashJoinLeft(join.joinType());
    boolean right =
        isShuffle(join.right())
            && InjectRuntimeFilter.canBuildShuffledHashJoinRight(join.joinType());
    if (left && (!right || bytes(join.left()) < bytes(join.right()))) {
      return new JoinHint(Option.apply(OWN_HINT), Option.empty());
    }
    return right ? new JoinHint(Option.empty(), Option.apply(OWN_HINT)) : JoinHint.NONE();
  }

  private static boolean isShuffle(LogicalPlan side) {
    return side instanceof LogicalQueryStage stage
        && stage.physicalPlan() instanceof ShuffleQueryStageExec;
  }

  private static double bytes(LogicalPlan side) {
    return side.stats().sizeInBytes().doubleValue();
  }

  /** The rows of the largest stage that feeds a side, or NaN while any of its stages is to come. */
  private static double shuffledRows(LogicalPlan side) {
    if (side instanceof LogicalQueryStage logical) {
      return Trees.descendants(logical.physicalPlan()).stream()
          .filter(QueryStageExec.class::isInstance)
          .mapToDouble(stage -> rows((QueryStageExec) stage))
          .max()
          .orElse(Double.NaN);
    }
    return Trees.children(side).stream()
        .mapToDouble(PreferHashJoins::shuffledRows)
        .max()
        .orElse(Double.NaN);
  }

  private static double rows(QueryStageExec stage) {
    return stage.isMaterialized() && stage.getRuntimeStatistics().rowCount().isDefined()
        ? stage.getRuntimeStatistics().rowCount().get().doubleValue()
        : Double.NaN;
  }
}
