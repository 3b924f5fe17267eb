package io.faro.tools.gain;

import io.faro.spark.conf.FaroClasses;
import io.faro.spark.conf.SessionExtensions;
import io.faro.spark.conf.Settings;
import io.faro.spark.conf.SparkSettings;
import io.faro.sql.conf.SqlSettings;
import io.faro.tools.logs.Application;
import io.faro.tools.logs.Query;
import io.faro.tools.plans.Work;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.SparkConf;

/** What would keep Faro from helping one application. */
final class Obstacles {
  private static final String DATABRICKS_ENGINE = "spark.databricks.clusterUsageTags.runtimeEngine";

  private static final List<String> AGAINST_SHARED_WORK =
      List.of(
          "spark.sql.files.ignoreMissingFiles=true",
          "spark.sql.files.ignoreCorruptFiles=true",
          "spark.sql.exchange.reuse=false",
          "spark.sql.execution.reuseSubquery=false");

  private final Set<String> found = new LinkedHashSet<>();
  private final boolean usesKryo;
  private final boolean usesOffHeap;
  private final boolean isOnComet;
  private boolean allowsShuffle = true;
  private boolean allowsSqlRules = true;
  private boolean allowsSharedWork = true;

  Obstacles(Application application) {
    SparkConf conf = new SparkConf(false);
    application
        .settings()
        .forEach(
            (key, value) -> {
              if (!key.startsWith("spark.faro.") && !value.contains("(redacted)")) {
                conf.set(key, value);
              }
            });
    usesKryo = conf.get("spark.serializer", "").contains("Kryo");
    usesOffHeap = conf.get("spark.memory.offHeap.enabled", "").strip().equalsIgnoreCase("true");
    isOnComet = SqlSettings.isBesideComet(conf);
    if (conf.get(DATABRICKS_ENGINE, "").equalsIgnoreCase("PHOTON")) {
      keepOut(
          "It runs on Photon, which is another engine. Faro does not run beside that, and promises no gain.");
      return;
    } else if (application.usesFaro()) {
      keepOut(
          "It already runs on Faro. To see what that gains, use 'faro compare' with a log of stock Spark.");
      return;
    }
    if (application.sparkVersion().matches("([12]|3\\.[0-4])\\..*")) {
      found.add(
          "Faro needs Spark 3.5 or newer, and this is "
              + application.sparkVersion()
              + ". Upgrade it first.");
    }
    if (application.javaVersion().matches("(9|1[0-6]?)\\b.*")) {
      found.add(
          "Faro needs Java 17 or newer, and this is "
              + application.javaVersion()
              + ". Upgrade it first.");
    }
    checkManager(conf);
    for (String setting : AGAINST_SHARED_WORK) {
      String[] parts = setting.split("=", 2);
      if (conf.get(parts[0], "").strip().equalsIgnoreCase(parts[1])) {
        allowsSharedWork = false;
        found.add(
            "With "
                + setting
                + ", most filters and merged scans decline, so no gain is counted for them.");
      }
    }
    sparkSettings(conf).ifPresent(this::checkShuffle);
  }

  private void keepOut(String why) {
    allowsShuffle = false;
    allowsSqlRules = false;
    found.add(why);
  }

  private void checkManager(SparkConf conf) {
    SessionExtensions.whyIdle(conf)
        .ifPresent(why -> keepOut("Faro's SQL rules would stand aside, because " + why + "."));
    String manager = conf.get(FaroClasses.MANAGER_KEY, "");
    if (!FaroClasses.hasSparksManager(conf) && !manager.equals(FaroClasses.MANAGER)) {
      allowsShuffle = false;
      found.add(
          "Its shuffle manager is %s. Beside that, %s runs the SQL rules, and the gain is theirs alone."
              .formatted(manager, FaroClasses.PLUGIN));
    }
    if (usesOffHeap && !isOnComet) {
      found.add(
          "With spark.memory.offHeap.enabled, its aggregates, sorts and windows stay Spark's.");
    }
    if (conf.contains(DATABRICKS_ENGINE)) {
      found.add(
          "It runs on Databricks, whose Spark differs from Apache's. Faro has never run there, and may stand aside.");
    }
  }

  /** Empty if this Spark cannot read a value that the log's Spark took. */
  private Optional<SparkSettings> sparkSettings(SparkConf conf) {
    try {
      return Settings.ifReadable(conf).map(Settings::spark);
    } catch (IllegalArgumentException e) {
      found.add("Its settings could not be checked: " + e.getMessage());
      return Optional.empty();
    }
  }

  private void checkShuffle(SparkSettings spark) {
    spark
        .obstacle()
        .ifPresent(
            why -> {
              allowsShuffle = false;
              found.add("Faro would leave all shuffles to Spark, because " + why + ".");
            });
  }

  /** Adds those that lie in this query. */
  void check(Query query) {
    Query.Shape shape = query.shape();
    if (query.tasks().shuffledRows() == 0 || !allowsSqlRules) {
      return;
    }
    if (!shape.isSql()) {
      if (!usesKryo) {
        found.add(
            "Its RDD shuffles may use Java serialisation, which Faro's writer leaves to Spark. Set spark.serializer to Kryo.");
      }
    } else if (shape.isStreaming()) {
      found.add("The SQL rules leave its streaming queries alone.");
    }
  }

  boolean isOnComet() {
    return isOnComet;
  }

  boolean keepFaroOut() {
    return !allowsShuffle && !allowsSqlRules;
  }

  /** Whether Faro would reduce this kind of the application's time. */
  boolean allow(Work work) {
    return switch (work) {
      case SHUFFLE, MAP_TASKS -> allowsShuffle;
      case DROPPED_ROWS, SECOND_SCANS, REPEATED_SCANS -> allowsSqlRules && allowsSharedWork;
      case GROUPED_ROWS -> allowsSqlRules;
      case SORTS, AGGREGATES, WINDOWS -> allowsSqlRules && !usesOffHeap && !isOnComet;
    };
  }

  boolean allow(Work work, Query query) {
    return allow(work)
        && ((work == Work.SHUFFLE || work == Work.MAP_TASKS)
            ? (query.shape().isSql() || usesKryo)
            : !query.shape().isStreaming());
  }

  List<String> sentences() {
    return List.copyOf(found);
  }
}
