package io.faro.spark.conf;

import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/**
 * Lists Faro's extensions of Spark SQL so that they need no setting of their own. They come first,
 * so that another engine gets the plans that they have finished. A service file would not do:
 * PySpark 3.5 skips those, and they load for everyone who has the jar.
 */
public final class SessionExtensions {
  private static final String KEY = "spark.sql.extensions";

  private SessionExtensions() {}

  /** Why the extensions will do nothing with these settings, if that is so. */
  public static Optional<String> whyIdle(SparkConf conf) {
    return Setting.providers().stream()
        .flatMap(provider -> provider.whyExtensionsIdle(conf).stream())
        .findFirst();
  }

  /** {@code conf} must be the context's own, before the first session is made. */
  public static void addTo(SparkConf conf) {
    Stream<String> users = Stream.of(conf.get(KEY, "").split(",", -1)).map(String::trim);
    Stream<String> own =
        Setting.providers().stream().flatMap(provider -> provider.sessionExtensions().stream());
    String all =
        Stream.concat(own, users)
            .filter(name -> !name.isEmpty())
            .distinct()
            .collect(Collectors.joining(","));
    if (!all.isEmpty()) {
      conf.set(KEY, all);
    }
  }
}
