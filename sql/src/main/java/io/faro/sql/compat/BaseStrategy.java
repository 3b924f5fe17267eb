package io.faro.sql.compat;

import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;

/** A strategy of Spark's planner that is written in Java. See {@link OwnNode}. */
public abstract class BaseStrategy extends SparkStrategy implements Scala212.Strategy {
  /** Empty leaves the node to Spark's own strategies. */
  protected abstract Optional<SparkPlan> plan(LogicalPlan node);

  @Override
  public scala.collection.immutable.Seq<SparkPlan> apply(LogicalPlan node) {
    return Reflection.seq(plan(node).stream().toList());
  }
}
