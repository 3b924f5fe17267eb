package io.faro.sql.operator;

import static io.faro.sql.rule.Outcome.declined;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.OwnNode;
import io.faro.sql.compat.Trees;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.Outcome;
import io.faro.sql.rule.Planning;
import io.faro.sql.rule.SqlRule;
import io.faro.sql.rule.Stage;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import org.apache.spark.sql.internal.SQLConf;

/**
 * A rule that replaces operators just before their stage runs. Adaptive execution has planned with
 * Spark's own by then.
 */
public abstract class OperatorRule implements SqlRule {
  /** Spark sets it for the jobs of a streaming query. */
  private static final String STREAMING_QUERY = "sql.streaming.queryId";

  private static final TreeNodeTag<Boolean> BELOW_A_SEED = new TreeNodeTag<>("faro.belowASeed");

  private static volatile boolean linkageChecked;

  /**
   * What the rule would make of an operator, such as "faster sort by `day`". Empty if that is none
   * of its business.
   */
  protected abstract Optional<String> subject(SparkPlan operator);

  /**
   * {@code isShuffled} says that an exchange takes the rows, so that nothing relies on their order.
   */
  protected abstract Outcome<SparkPlan> replace(SparkPlan operator, boolean isShuffled);

  /**
   * Whether the new operator keeps rows in execution memory. It may then order equal ones otherwise
   * than Spark.
   */
  protected boolean holdsRows() {
    return true;
  }

  @Override
  public final LogicalPlan optimize(PlanNode query, Planning planning) {
    List<PlanNode> nodes = query.all();
    // Spark runs equal parts of a query once only if they stay equal.
    Set<LogicalPlan> belowSeeds =
        nodes.stream()
            .filter(node -> node.parent != null && node.parent.mustKeepRowPositions())
            .map(node -> node.plan.canonicalized())
            .collect(Collectors.toSet());
    if (!belowSeeds.isEmpty()) {
      nodes.stream()
          .filter(node -> belowSeeds.contains(node.plan.canonicalized()))
          .forEach(node -> node.plan.setTagValue(BELOW_A_SEED, true));
    }
    return query.plan;
  }

  /** A sort that Spark has added stands for no logical node, so the one below it answers. */
  private static boolean isBelowASeed(SparkPlan operator) {
    if (operator.logicalLink().isEmpty()) {
      return Trees.children(operator).stream().anyMatch(OperatorRule::isBelowASeed);
    }
    LogicalPlan node = operator.logicalLink().get();
    while (node instanceof LogicalQueryStage stage) {
      node = stage.logicalPlan();
    }
    return Trees.tag(node, BELOW_A_SEED).isPresent();
  }

  @Override
  public final SparkPlan beforeStage(SparkPlan plan, Stage stage) {
    if (!stage.rule().isOn(SQLConf.get())
        || SqlSettings.isBesideComet(stage.context().conf())
        || stage.context().getLocalProperty(STREAMING_QUERY) != null
        || !ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN)) {
      return plan;
    }
    Map<String, Outcome<SparkPlan>> outcomes = new LinkedHashMap<>();
    SparkPlan result = rewrite(plan, false, stage, outcomes);
    // Only now, so that a rule that fails leaves nothing behind.
    stage.report(plan, outcomes);
    return result;
  }

  private SparkPlan rewrite(
      SparkPlan operator,
      boolean isShuffled,
      Stage stage,
      Map<String, Outcome<SparkPlan>> outcomes) {
    SparkPlan done = operator;
    Optional<String> subject = subject(operator);
    if (subject.isPresent()) {
      Outcome<SparkPlan> outcome = checked(operator, isShuffled, stage);
      outcomes.merge(
          subject.get(), outcome, (first, later) -> first instanceof Outcome.Fired ? first : later);
      if (outcome instanceof Outcome.Fired<SparkPlan> fired) {
        done = fired.plan();
        link(done, operator);
      }
    }
    return done.mapChildren(
        child -> rewrite(child, operator instanceof ShuffleExchangeLike, stage, outcomes));
  }

  /** The new nodes belong to the same part of the logical plan as the old. */
  private static void link(SparkPlan own, SparkPlan stock) {
    if ((own instanceof StepExec || own instanceof ProjectExec) && own.logicalLink().isEmpty()) {
      own.copyTagsFrom(stock);
      link(Trees.children(own).get(0), stock);
    }
  }

  private Outcome<SparkPlan> checked(SparkPlan operator, boolean isShuffled, Stage stage) {
    if (holdsRows() && stage.context().conf().getBoolean("spark.memory.offHeap.enabled", false)) {
      return declined("Spark's operators use off-heap memory here, and Faro's only the heap");
    } else if (holdsRows() && isBelowASeed(operator)) {
      return declined(
          "a sample or a non-deterministic expression above it could then pick other rows");
    } else if (holdsRows()
        && Trees.expressions(operator).stream()
            .anyMatch(value -> value.exists(UserDefinedExpression.class::isInstance))) {
      return declined("it has a UDF, which could count its calls");
    }
    checkLinkage();
    Outcome<SparkPlan> outcome = replace(operator, isShuffled);
    // Spark has left out exchanges and sorts above for what the stock operator promised.
    return outcome instanceof Outcome.Fired<SparkPlan> fired
            && !isShuffled
            && !promisesAsMuch(fired.plan(), operator)
        ? declined("the rest of the query relies on how Spark's operator is partitioned or ordered")
        : outcome;
  }

  private static boolean promisesAsMuch(SparkPlan own, SparkPlan stock) {
    return own.outputPartitioning().equals(stock.outputPartitioning())
        && Operators.isOrderedBy(own, Operators.ordering(stock));
  }

  /** Fails here, and not first in a task, if the nodes do not fit this build of Spark. */
  private static void checkLinkage() {
    if (!linkageChecked) {
      OwnNode.checkComplete(StepExec.class);
      linkageChecked = true;
    }
  }

  /** The plan with the stock operator's columns and no others. */
  protected static SparkPlan withColumnsOf(SparkPlan stock, SparkPlan own) {
    return Trees.output(own).equals(Trees.output(stock))
        ? own
        : Operators.project(Trees.output(stock), own);
  }
}
