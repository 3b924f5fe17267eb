package io.faro.bench.cluster;

import java.util.Arrays;
import java.util.Map;
import picocli.CommandLine;

/** The contestants. They differ in these settings and in their jar, and in nothing else. */
public enum SetUp {
  STOCK_TCP("stock-tcp", Map.of("spark.shuffle.readHostLocalDisk", "false")),
  STOCK_LOCAL("stock-local", Map.of("spark.shuffle.readHostLocalDisk", "true")),
  STOCK_TUNED(
      "stock-tuned",
      Map.of(
          "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold", "0",
          "spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold", "1g",
          "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "64m")),
  COMET("comet", Map.of()),
  COMET_FARO("comet+faro", Map.of()),
  FARO("faro", Map.of()),
  FARO_SHUFFLE_ONLY("faro-shuffle-only", Map.of("spark.faro.sql.enabled", "false")),
  FARO_SPARK_WRITER("faro-spark-writer", Map.of("spark.faro.writer.enabled", "false")),
  FARO_REMOTE("faro-remote", Map.of("spark.faro.mapPeers", "false")),
  FARO_SEALED("faro-sealed", Map.of("spark.faro.mapPeers", "false", "spark.faro.seal", "always")),
  FARO_REPLICAS(
      "faro-replicas", Map.of("spark.faro.mapPeers", "false", "spark.faro.replicas", "1")),
  FARO_TCP(
      "faro-tcp",
      Map.of(
          "spark.faro.transports",
          "verbs",
          "spark.faro.verbs.interface",
          "none",
          "spark.shuffle.readHostLocalDisk",
          "false")),
  BASELINE("baseline", Map.of()),
  BASELINE_REMOTE("baseline-remote", Map.of("spark.faro.mapPeers", "false"));

  private final String label;

  @SuppressWarnings("ImmutableEnumChecker") // Map.of is immutable.
  private final Map<String, String> settings;

  SetUp(String label, Map<String, String> settings) {
    this.label = label;
    this.settings = settings;
  }

  public static SetUp named(String label) {
    return Arrays.stream(values())
        .filter(setUp -> setUp.label.equals(label))
        .findFirst()
        .orElseThrow(
            () ->
                new CommandLine.TypeConversionException(
                    "there is no set-up '%s'; choose from %s"
                        .formatted(label, Arrays.toString(values()))));
  }

  public boolean usesFaro() {
    return !isStock() && this != STOCK_TUNED && this != COMET;
  }

  public boolean usesComet() {
    return this == COMET || this == COMET_FARO;
  }

  /** Whether it runs only if it is named. */
  public boolean isOptional() {
    return this == STOCK_TUNED
        || usesComet()
        || this == FARO_SHUFFLE_ONLY
        || this == FARO_SEALED
        || this == FARO_REPLICAS
        || this == FARO_TCP;
  }

  /** Whether it is Spark with its default settings for SQL, which is what gains are over. */
  public boolean isStock() {
    return this == STOCK_TCP || this == STOCK_LOCAL;
  }

  /** Whether it runs another build of Faro. */
  public boolean isBaseline() {
    return this == BASELINE || this == BASELINE_REMOTE;
  }

  public boolean isRemote() {
    return settings.containsKey("spark.faro.mapPeers") || this == FARO_TCP;
  }

  Map<String, String> settings() {
    return settings;
  }

  @com.fasterxml.jackson.annotation.JsonValue
  @Override
  public String toString() {
    return label;
  }
}
