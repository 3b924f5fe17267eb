package io.faro.spark;

import io.faro.shuffle.PluginOnDriver;
import io.faro.shuffle.PluginOnExecutor;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * Add this class to {@code spark.plugins} where another shuffle manager has to stay, such as
 * Comet's. Faro's SQL rules then run, and it carries that manager's remote blocks, and leaves to
 * Spark's TCP what it cannot deliver.
 */
public final class FaroPlugin implements SparkPlugin {
  @Override
  public DriverPlugin driverPlugin() {
    return new PluginOnDriver();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new PluginOnExecutor();
  }
}
