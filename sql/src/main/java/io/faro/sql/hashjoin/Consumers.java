package io.faro.sql.hashjoin;

import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.CollapseCodegenStages;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.CartesianProductExec;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;

/**
 * What takes a hash join's rows within its stage.
 *
 * @param operators from the first that does not pass each row on at once, to the top
 */
record Consumers(List<SparkPlan> operators) {
  private static final List<Class<?>> PIPELINED =
      List.of(ProjectExec.class, FilterExec.class, ExpandExec.class, BroadcastHashJoinExec.class);

  /** As they would be with {@code hashing} in place of the path's first operator. */
  static Consumers of(List<SparkPlan> path, SparkPlan hashing) {
    return new Consumers(
        Trees.withFirst(path, hashing).stream()
            .skip(1)
            .dropWhile(operator -> PIPELINED.stream().anyMatch(type -> type.isInstance(operator)))
            .toList());
  }

  /** Generated code that has the join and ends before the aggregate would buffer the rows. */
  boolean aggregateAtOnce() {
    return !operators.isEmpty()
        && operators.get(0) instanceof HashAggregateExec aggregate
        && Trees.descendants(new CollapseCodegenStages(new AtomicInteger()).apply(aggregate))
            .stream()
            .skip(1)
            .noneMatch(
                code ->
                    code instanceof WholeStageCodegenExec
                        && code.exists(ShuffledHashJoinExec.class::isInstance));
  }

  boolean shuffleTheGroups() {
    return operators.size() > 1 && operators.get(1) instanceof ShuffleExchangeExec;
  }

  /** Spark frees a table only when its task ends. */
  boolean readSeveralPartitions() {
    return operators.stream()
        .anyMatch(each -> each instanceof CoalesceExec || each instanceof CartesianProductExec);
  }
}
