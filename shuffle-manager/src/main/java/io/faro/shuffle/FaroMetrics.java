package io.faro.shuffle;

import io.faro.shuffle.replica.ReplicaEndpoint;
import io.faro.shuffle.ui.DriverMetrics;
import java.util.Map;
import org.apache.spark.SparkEnv;

/** What Faro has done in the running application. */
public final class FaroMetrics {
  private FaroMetrics() {}

  /**
   * Every counter by name, summed over all tasks that have ended. Call it on the driver. All are
   * zero when Faro is off. {@code docs/settings.md} lists the names.
   */
  public static Map<String, Long> snapshot() {
    SparkEnv env = SparkEnv.get();
    if (env == null) {
      throw new IllegalStateException("No SparkContext is running; start one first");
    }
    return DriverMetrics.totalsOf(env);
  }

  /** What Faro holds in this process now, by name. Call it in a task to learn of that executor. */
  public static Map<String, Long> holdings() {
    return ExecutorShuffle.holdings().byName();
  }

  /**
   * How many map outputs would have to be computed again if their executor were lost now. Call it
   * on the driver of an application with replicas.
   */
  public static long outputsWithoutCopy() {
    return ReplicaEndpoint.outputsWithoutCopy()
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "This application makes no copies. Set spark.faro.replicas=1 on a cluster, and ask on its driver"));
  }
}
