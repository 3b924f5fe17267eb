package io.faro.shuffle.conf;

import java.util.function.Function;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;
import scala.Option;

/**
 * Reads values as Spark reads its own settings: references are filled in and spaces trimmed.
 * SparkConf's public getters do neither, and would refuse what Spark accepts.
 */
public record ConfText(SparkConf conf) {
  String get(String key, String byDefault) {
    Option<String> value = conf.getWithSubstitution(key);
    return value.isDefined() ? value.get().trim() : byDefault;
  }

  public boolean flag(String key, boolean byDefault) {
    return parse(key, Boolean.toString(byDefault), "true or false", ConfText::parseFlag);
  }

  public int integer(String key, int byDefault) {
    return parse(key, Integer.toString(byDefault), "a whole number", Integer::valueOf);
  }

  public long bytes(String key, String byDefault) {
    return parse(key, byDefault, "a size such as 64k", JavaUtils::byteStringAsBytes);
  }

  long mebibytes(String key, String byDefault) {
    return parse(key, byDefault, "a size such as 64m", JavaUtils::byteStringAsMb);
  }

  <T> T parse(String key, String byDefault, String allowed, Function<String, T> parser) {
    String text = get(key, byDefault);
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
