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
  /** This build of Spark lacks an entry, or gives it another type. */
  public static final class MismatchException extends IllegalStateException {
    private static final long serialVersionUID = 1;

    private MismatchException(String key) {
      super("Spark's setting " + key + " is missing or has another type");
    }
  }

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
    return value(key, Boolean.class);
  }

  public String text(String key) {
    return value(key, String.class).trim();
  }

  /** In the unit of Spark's entry. */
  public Number number(String key) {
    return value(key, Number.class);
  }

  /** For an entry that has no default. */
  public Optional<Number> optionalNumber(String key) {
    Option<?> value = value(key, Option.class);
    return value.isDefined() ? Optional.of((Number) value.get()) : Optional.empty();
  }

  private <T> T value(String key, Class<T> type) {
    ConfigEntry<?> entry = ConfigEntry.findEntry(key);
    try {
      Object value = entry == null ? null : conf.get(entry);
      if (!type.isInstance(value)) {
        throw new MismatchException(key);
      }
      return type.cast(requireNonNull(value));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          key + " is '" + conf.get(key, "") + "', which Spark refuses: " + e.getMessage(), e);
    }
  }
}
