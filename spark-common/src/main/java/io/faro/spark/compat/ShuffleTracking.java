package io.faro.spark.compat;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.dynalloc.ExecutorMonitor;

/**
 * The shuffles for which dynamic allocation keeps each executor. Use it on the thread of the
 * listener bus's management queue, as Spark does.
 */
public final class ShuffleTracking {
  private final Map<String, ExecutorMonitor.Tracker> executors;

  @SuppressWarnings("unchecked")
  private ShuffleTracking(ExecutorMonitor monitor) {
    executors =
        (Map<String, ExecutorMonitor.Tracker>)
            SparkInternals.read(SparkInternals.field(ExecutorMonitor.class, "executors"), monitor);
  }

  /** Empty unless dynamic allocation keeps executors for their map outputs. */
  public static Optional<ShuffleTracking> of(SparkContext spark) {
    SparkConfig config = new SparkConfig(spark.conf());
    return spark.executorAllocationManager().isDefined()
            && config.flag("spark.dynamicAllocation.shuffleTracking.enabled")
            && !config.flag("spark.shuffle.service.enabled")
        ? Optional.of(
            new ShuffleTracking(spark.executorAllocationManager().get().executorMonitor()))
        : Optional.empty();
  }

  public boolean isBeingRemoved(String executorId) {
    ExecutorMonitor.Tracker executor = executors.get(executorId);
    return executor == null || executor.pendingRemoval() || executor.decommissioning();
  }

  /** Where no job runs, the time-out for idle shuffles applies. */
  public void keep(String executorId, Set<Integer> shuffleIds, boolean jobsRun) {
    ExecutorMonitor.Tracker executor = executors.get(executorId);
    if (executor != null) {
      shuffleIds.forEach(executor::addShuffle);
      if (!jobsRun && executor.hasActiveShuffle()) {
        executor.updateActiveShuffles(ScalaCollections.seq(List.<Object>of()));
      }
    }
  }

  public void release(String executorId, Set<Integer> shuffleIds) {
    ExecutorMonitor.Tracker executor = executors.get(executorId);
    if (executor != null) {
      shuffleIds.forEach(executor::removeShuffle);
    }
  }
}
