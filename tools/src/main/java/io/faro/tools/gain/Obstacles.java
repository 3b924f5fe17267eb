package io.faro.tools.gain;

import io.faro.spark.conf.SessionExtensions;
import io.faro.spark.conf.Settings;
import io.faro.spark.conf.SparkSettings;
import io.faro.tools.logs.Application;
import io.faro.tools.logs.Query;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.SparkConf;

/** What would keep Faro from helping one application. */
final class Obstacles {
  private static final Set<String> SPARKS_MANAGERS =
      Set.of(
          "sort",
          "tungsten-sort",
          "org.apache.spark.shuffle.sort.SortShuffleManager",
          "io.faro.shuffle.FaroShuffleManager");

  private final Set<String> found = new LinkedHashSet<>();
  private final boolean usesKryo;
  private boolean allowsShuffle = true;
  private boolean allowsSqlRules = true;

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
    if (application.usesFaro()) {
      allowsShuffle = false;
      allowsSqlRules = false;
      found.add(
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
    sparkSettings(conf).ifPresent(this::checkShuffle);
  }

  private void checkManager(SparkConf conf) {
    SessionExtensions.whyIdle(conf)
        .ifPresent(
            why -> {
              allowsSqlRules = false;
              allowsShuffle = false;
              found.add("Faro's SQL rules would stand aside, because " + why + ".");
            });
    String manager = conf.get("spark.shuffle.manager", "sort");
    if (SPARKS_MANAGERS.stream().noneMatch(manager::equalsIgnoreCase)) {
      allowsSqlRules = false;
      allowsShuffle = false;
      found.add(
          "Its shuffle manager is "
              + manager
              + ". Beside that, io.faro.spark.FaroPlugin runs the SQL rules and carries remote blocks. That gain is not estimated.");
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
    } else if (!shape.hasKeySource() && query.tasks().droppedRowSeconds() > 0) {
      found.add(
          "Some joins read only JDBC, RDDs or text files, from which filters take keys only after a shuffle or a broadcast. That gain is not estimated.");
    }
  }

  boolean allowsShuffle() {
    return allowsShuffle;
  }

  boolean allowsSqlRules() {
    return allowsSqlRules;
  }

  List<String> sentences() {
    return List.copyOf(found);
  }
}
