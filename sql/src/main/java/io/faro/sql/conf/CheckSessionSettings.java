package io.faro.sql.conf;

import io.faro.spark.conf.Setting;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.command.ResetCommand;
import org.apache.spark.sql.execution.command.SetCommand;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Refuses a change to a running session that Faro would ignore. A {@code SET} fails at once. Spark
 * has no hook for {@code spark.conf.set}, so a wrong name that comes that way fails the next query.
 */
public final class CheckSessionSettings extends Rule<LogicalPlan> {
  private static final List<Setting<?>> CHANGEABLE = new SqlSettings().settings();
  private static final Set<String> FIXED =
      Setting.all().stream()
          .filter(setting -> !CHANGEABLE.contains(setting))
          .map(Setting::key)
          .collect(Collectors.toUnmodifiableSet());

  private final SparkConf atStart;

  public CheckSessionSettings(SparkConf atStart) {
    this.atStart = atStart;
  }

  /** From now on, Spark refuses these in {@code spark.conf.set}, as it does its own. */
  public static void declareFixedSettings() {
    FIXED.forEach(SQLConf::registerStaticConfigKey);
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (plan instanceof SetCommand set) {
      if (set.kv().isDefined() && set.kv().get()._2().isDefined()) {
        checkChange(set.kv().get()._1(), set.kv().get()._2().get());
      }
    } else if (!(plan instanceof ResetCommand)) {
      for (var keys = conf().getAllConfs().keysIterator(); keys.hasNext(); ) {
        String key = keys.next();
        // A wrong name that the application started with has had its warning.
        Optional<String> unknown = Setting.whyUnknown(key).filter(why -> !atStart.contains(key));
        if (unknown.isPresent()) {
          throw new IllegalArgumentException(unknown.get() + " To go on, run: RESET " + key);
        }
      }
    }
    return plan;
  }

  private static void checkChange(String key, String value) {
    Optional<String> unknown = Setting.whyUnknown(key);
    if (unknown.isPresent()) {
      throw new IllegalArgumentException(unknown.get());
    } else if (FIXED.contains(key)) {
      throw new IllegalArgumentException(
          "%s cannot change in a running application; give it to spark-submit. To switch the SQL rules off now, run: SET %s=off"
              .formatted(key, SqlSettings.ENABLED.key()));
    }
    for (Setting<?> setting : CHANGEABLE) {
      if (setting.key().equals(key)) {
        var unused = setting.valueIn(name -> Optional.of(value));
      }
    }
  }
}
