package io.faro.sql.conf;

import io.faro.spark.conf.Setting;
import io.faro.spark.conf.SettingsProvider;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.internal.SQLConf;

/** The {@code spark.faro.sql.*} settings. A running session may change them. */
public final class SqlSettings implements SettingsProvider {
  static final String OFF = "off";
  static final String ALWAYS = "always";

  /** These replace Spark's operators, and no rule has been run beside them. */
  private static final Pattern OTHER_ENGINES =
      Pattern.compile("(?i)[\\w.]*(gluten|com\\.nvidia\\.spark|auron)[\\w.]*");

  private static final List<String> COMET =
      List.of("org.apache.spark.CometPlugin", "org.apache.comet.CometSparkSessionExtensions");

  private static final String EXTENSIONS = "io.faro.sql.FaroExtensions";

  public static final Setting<String> ENABLED =
      Setting.choice(
          "sql.enabled",
          "auto, off or always",
          Map.of("auto", "auto", "true", "auto", OFF, OFF, "false", OFF, ALWAYS, ALWAYS));
  public static final Setting<Long> MAX_FILTER_SIZE =
      Setting.size("sql.joinFilters.maxSize", "8m", 1 << 10);

  /** No rule reads it, but a session that sets an unknown key fails. */
  private static final Setting<String> HASH_JOINS = Setting.autoOr("sql.hashJoins", OFF, ALWAYS);

  @Override
  public List<Setting<?>> settings() {
    return Stream.of(
            Stream.of(ENABLED),
            Stream.of(RuleSetting.values()).map(RuleSetting::setting),
            Stream.of(MAX_FILTER_SIZE, HASH_JOINS))
        .<Setting<?>>flatMap(some -> some)
        .toList();
  }

  @Override
  public List<String> sessionExtensions() {
    // By name, since executors load this class too, and may have no Spark SQL.
    return List.of(EXTENSIONS);
  }

  @Override
  public Optional<String> whyExtensionsIdle(SparkConf conf) {
    return ENABLED.valueIn(key -> Optional.ofNullable(conf.get(key, null))).equals(OFF)
        ? Optional.of(ENABLED.key() + " is " + conf.get(ENABLED.key()).trim())
        : whyAnotherPlans(conf);
  }

  private static Optional<String> whyAnotherPlans(SparkConf conf) {
    return otherEngine(conf).map(engine -> engine + " plans the queries");
  }

  /** Why no session of a running application has the rules, if that is so. */
  public static Optional<String> whyNotInstalled(SparkConf conf) {
    return whyAnotherPlans(conf)
        .or(
            () ->
                conf.get("spark.sql.extensions", "").contains(EXTENSIONS)
                    ? Optional.empty()
                    : Optional.of(
                        "Faro is neither the shuffle manager nor a plugin, or spark.faro.mode is off"));
  }

  /** The class of another engine that plans the queries, if there is one. */
  public static Optional<String> otherEngine(SparkConf conf) {
    return OTHER_ENGINES.matcher(addedClasses(conf)).results().map(MatchResult::group).findFirst();
  }

  public static boolean isBesideComet(SparkConf conf) {
    return COMET.stream().anyMatch(addedClasses(conf)::contains);
  }

  private static String addedClasses(SparkConf conf) {
    return conf.get("spark.plugins", "") + "," + conf.get("spark.sql.extensions", "");
  }

  /** Throws if a session has a wrong value. */
  public static void check(SQLConf session) {
    new SqlSettings().settings().forEach(setting -> get(session, setting));
  }

  public static <T> T get(SQLConf session, Setting<T> setting) {
    return setting.valueIn(
        key -> session.contains(key) ? Optional.of(session.getConfString(key)) : Optional.empty());
  }
}
