package io.faro.sql.combine;

import io.faro.sql.compat.Trees;
import java.util.List;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.internal.SQLConf$;

/**
 * Spark may compare the rows of a map task that runs again with its first ones, and fail the job if
 * they differ. Where a table flushes depends on the order of its input.
 */
public final class Retries {
  private static final String COMPARES =
      "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch";

  private static final List<Class<?>> IN_FIXED_ORDER =
      List.of(
          FileSourceScanExec.class,
          BatchScanExec.class,
          RangeExec.class,
          LocalTableScanExec.class,
          BroadcastExchangeLike.class,
          BroadcastQueryStageExec.class);

  private Retries() {}

  public static boolean allowFlushing(SparkPlan operator) {
    return !(SQLConf$.MODULE$.containsConfigKey(COMPARES)
            && Boolean.parseBoolean(SQLConf.get().getConfString(COMPARES).trim()))
        || hasFixedOrder(operator);
  }

  private static boolean hasFixedOrder(SparkPlan plan) {
    List<SparkPlan> inputs = Trees.children(plan);
    return IN_FIXED_ORDER.stream().anyMatch(type -> type.isInstance(plan))
        || (!(plan instanceof ShuffleExchangeLike)
            && !inputs.isEmpty()
            && inputs.stream().allMatch(Retries::hasFixedOrder));
  }
}
