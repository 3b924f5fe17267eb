package io.faro.spark.compat;

import static java.util.Objects.requireNonNull;

import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.ConfigEntry;
import scala.Option;

/**
 * Reads Spark's settings through Spark's own entries, which know their defaults, units and older
 * names. Entries are found by key, because their accessors and types differ between versions.
 */
public record SparkConfig(SparkConf conf) {
  static {
    // An entry is known only once the object that declares it has been loaded.
    requireNonNull(org.apache.spark.internal.config.package$.MODULE$);
    requireNonNull(org.apache.spark.internal.config.Network$.MODULE$);
  }

  /** Whether this version of Spark has the setting. */
  public static boolean isKnown(String key) {
    return ConfigEntry.findEntry(key) != null;
  }

  public boolean flag(String key) {
    return (Boolean) value(key);
  }

  public String text(String key) {
    return ((String) value(key)).trim();
  }

  /** In the unit of Spark's entry. */
  public Number number(String key) {
    return (Number) value(key);
  }

  /** For an entry that has no default. */
  public Optional<Number> optionalNumber(String key) {
    Option<?> value = (Option<?>) value(key);
    return value.isDefined() ? Optional.of((Number) value.get()) : Optional.empty();
  }

  private Object value(String key) {
    ConfigEntry<?> entry = requireNonNull(ConfigEntry.findEntry(key), key);
    try {
      return conf.get(entry);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          key + " is '" + conf.get(key, "") + "', which Spark refuses: " + e.getMessage(), e);
    }
  }
}
