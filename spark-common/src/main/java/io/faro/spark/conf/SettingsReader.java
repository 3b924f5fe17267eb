package io.faro.spark.conf;

import io.faro.spark.compat.SparkConfig;
import java.util.function.Function;
import org.apache.spark.SparkConf;
import scala.Option;

/**
 * Reads the settings that Spark has no entry for as Spark reads its own: references are filled in
 * and spaces trimmed. SparkConf's public getters do neither.
 */
record SettingsReader(SparkConf conf) {
  String get(String key, String byDefault) {
    Option<String> value = conf.getWithSubstitution(key);
    return value.isDefined() ? value.get().trim() : byDefault;
  }

  SparkConfig spark() {
    return new SparkConfig(conf);
  }

  /** A flag of Spark's that not every version declares. */
  boolean isOn(String key) {
    return SparkConfig.isKnown(key)
        ? spark().flag(key)
        : parse(key, "false", "true or false", SettingsReader::parseFlag);
  }

  <T> T parse(String key, String byDefault, String allowed, Function<String, T> parser) {
    return parseText(key, get(key, byDefault), allowed, parser);
  }

  static <T> T parseText(String key, String text, String allowed, Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw new IllegalArgumentException(key + " is '" + text + "', but it must be " + allowed, e);
    }
  }

  static boolean parseFlag(String text) {
    if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
      throw new IllegalArgumentException();
    }
    return Boolean.parseBoolean(text);
  }
}
