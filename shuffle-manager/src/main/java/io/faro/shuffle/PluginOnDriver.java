package io.faro.shuffle;

import io.faro.shuffle.ui.DriverMetrics;
import io.faro.shuffle.ui.DriverView;
import io.faro.shuffle.ui.StatusEvent;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Release;
import io.faro.spark.conf.SessionExtensions;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver's part of {@code FaroPlugin}. It is internal. */
public final class PluginOnDriver implements DriverPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(PluginOnDriver.class);

  private @Nullable SparkContext context;
  private @Nullable DriverMetrics metrics;

  @Override
  public Map<String, String> init(SparkContext spark, PluginContext plugin) {
    context = spark;
    return Map.of();
  }

  /** Only now has Spark 4 made its shuffle manager. No task has run yet. */
  @Override
  public void registerMetrics(String applicationId, PluginContext plugin) {
    SparkContext spark = Objects.requireNonNull(context);
    if (PluginSeam.isUnneeded(spark.env())) {
      return;
    }
    String manager = SparkInternals.shuffleManager(spark.env()).getClass().getName();
    Setting.unknownKeys(spark.conf()).forEach(LOG::warn);
    Settings settings = PluginSeam.settings(spark.env()).orElse(null);
    Optional<String> obstacle =
        settings == null
            ? Optional.of(Settings.UNREADABLE)
            : PluginSeam.obstacle(spark.env(), settings);
    if (obstacle.isEmpty()) {
      LOG.info("Faro carries the remote blocks of {} (version {})", manager, Release.VERSION);
      if (settings != null && settings.hasReplicas()) {
        LOG.warn(
            "Map outputs get no copies: {} needs Faro as spark.shuffle.manager",
            Setting.REPLICAS.key());
      }
      metrics = DriverMetrics.start(spark);
    } else if (settings != null && settings.mode() != Mode.OFF) {
      LOG.warn(
          "Faro leaves all shuffles to Spark: {} (version {})", obstacle.get(), Release.VERSION);
    }
    Optional<String> whyNoRules = obstacle;
    if (settings != null && settings.mode() != Mode.OFF) {
      // The rules need nothing of the manager, so they run even where it keeps its blocks to
      // itself.
      SessionExtensions.addTo(spark.conf());
      whyNoRules = SessionExtensions.whyIdle(spark.conf());
    }
    DriverView.start(spark, StatusEvent.of(manager, obstacle.orElse(""), whyNoRules.orElse("")));
  }

  @Override
  public void shutdown() {
    if (metrics != null) {
      LOG.info("Faro's tasks have read {}", metrics.summary());
    }
  }
}
