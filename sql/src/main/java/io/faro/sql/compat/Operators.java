package io.faro.sql.compat;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SortOrder$;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.window.WindowExec;
import scala.Option;

/** Reads and makes Spark's own physical operators. */
public final class Operators {

  private Operators() {}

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

  public static List<SortOrder> ordering(SparkPlan plan) {
    return Reflection.list(QueryPlan.class, plan, "outputOrdering");
  }

  /** Spark's own plan of an aggregate: its last step, above its partial ones. */
  public static SparkPlan ofAggregate(LogicalPlan aggregate, SparkSession session) {
    Object strategy = session.sessionState().planner().Aggregation();
    return Reflection.<SparkPlan>list(strategy.getClass(), strategy, "apply", aggregate).get(0);
  }

  /**
   * One step of an aggregate, with its input clustered by these keys. Without keys it takes the
   * input as it is.
   */
  public static SparkPlan clusteredBy(List<Expression> keys, SparkPlan step) {
    return Reflection.withField(
        step, 0, keys.isEmpty() ? Option.empty() : Option.apply(Reflection.seq(keys)));
  }

  public static List<Expression> dataFilters(FileSourceScanExec scan) {
    return Reflection.list(FileSourceScanExec.class, scan, "dataFilters");
  }

  public static SparkPlan project(List<? extends Expression> columns, SparkPlan child) {
    return Reflection.create(ProjectExec.class, columns, child);
  }

  public static boolean isOrderedBy(SparkPlan plan, List<SortOrder> order) {
    return (Boolean)
        Reflection.call(
            SortOrder$.class, SortOrder$.MODULE$, "orderingSatisfies", ordering(plan), order);
  }

  /** What a plan shows after an operator's name. */
  public static String arguments(SparkPlan operator, int maxFields) {
    return operator.simpleString(maxFields).replaceFirst(operator.nodeName(), "").strip();
  }

  public static List<SortOrder> order(SortExec sort) {
    return Reflection.list(SortExec.class, sort, "sortOrder");
  }

  /** The parts of a window or of its limit. */
  public record WindowSpec(List<Expression> partition, List<SortOrder> order) {
    public static WindowSpec of(SparkPlan window) {
      return new WindowSpec(
          Reflection.list(window.getClass(), window, "partitionSpec"),
          Reflection.list(window.getClass(), window, "orderSpec"));
    }
  }

  public static List<Expression> functions(WindowExec window) {
    return Reflection.list(WindowExec.class, window, "windowExpression");
  }

  public static List<SortOrder> ascending(List<Attribute> columns) {
    return columns.stream()
        .map(
            column ->
                Reflection.create(
                    SortOrder.class, column, Ascending$.MODULE$, NullsFirst$.MODULE$, List.of()))
        .toList();
  }
}
