package io.faro.shuffle;

import io.faro.shuffle.fetch.BlockClient;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.compat.BlockClientField;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Settings;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.jspecify.annotations.Nullable;

/**
 * An executor's part of {@code FaroPlugin}. It serves the other manager's files, and puts a {@link
 * BlockClient} in front of Spark's. Spark logs what these methods throw, and goes on. It is
 * internal.
 */
public final class PluginOnExecutor implements ExecutorPlugin {
  /** A task sends many requests, and the driver hears of them together. */
  private final Map<Integer, Counters> unreported = new HashMap<>();

  private boolean decided;
  private volatile @Nullable ExecutorShuffle shuffle;

  /** Spark 4 makes its shuffle manager after its plugins, so this starts with the first task. */
  @Override
  public synchronized void onTaskStart() {
    SparkEnv env = SparkEnv.get();
    ExecutorShuffle started = shuffle;
    if (started != null && started.hasFailedToStart()) {
      start(env, PluginSeam.settings(env).orElseThrow());
    } else if (!decided) {
      decided = true;
      // In local mode no block is remote.
      if (!env.executorId().equals("driver") && !PluginSeam.isUnneeded(env)) {
        PluginSeam.settings(env)
            .filter(settings -> PluginSeam.obstacle(env, settings).isEmpty())
            .ifPresent(settings -> install(env, settings));
      }
    }
  }

  private void start(SparkEnv env, Settings settings) {
    shuffle =
        new ExecutorShuffle(
            settings,
            env,
            SparkInternals.indexResolver(SparkInternals.shuffleManager(env)).orElseThrow(),
            0);
  }

  private void install(SparkEnv env, Settings settings) {
    start(env, settings);
    BlockClientField.replace(
        env.blockManager(),
        new BlockClient(
            env.blockManager().blockStoreClient(),
            settings.mode(),
            env.executorId(),
            () -> Objects.requireNonNull(shuffle).forFetching(),
            this::count));
  }

  private void count(Counters counters, int shuffleId) {
    synchronized (unreported) {
      unreported.computeIfAbsent(shuffleId, id -> new Counters()).addAll(counters.toArray());
    }
  }

  /** Spark calls this before it tells the driver, so no output is known before its owner. */
  @Override
  public void onTaskSucceeded() {
    ExecutorShuffle started = shuffle;
    if (started == null || started.hasFailedToStart()) {
      return;
    }
    started.awaitStart();
    synchronized (unreported) {
      unreported.forEach(
          (shuffleId, counters) -> {
            if (counters.get(Counter.REMOTE_TASKS) > 0) {
              counters.setToOne(Counter.REMOTE_TASKS);
            }
            started.report(shuffleId, counters);
          });
      unreported.clear();
    }
  }

  @Override
  public void onTaskFailed(TaskFailedReason reason) {
    if (!Thread.currentThread().isInterrupted()) {
      onTaskSucceeded();
    }
  }

  @Override
  public void shutdown() {
    ExecutorShuffle started = shuffle;
    if (started != null) {
      started.close();
    }
  }
}
