package io.faro.sql.conf;

import io.faro.spark.conf.Setting;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.internal.SQLConf;

/** Each rule's name and switch. Executors load this too, and may have no Spark SQL. */
public enum RuleSetting {
  MERGED_SCANS("mergedScans", "Merged scans"),
  ROLLUPS("rollups", "Rollups"),
  EARLY_AGGREGATES("earlyAggregates", "Early aggregates"),
  DEDUPLICATION("deduplication", "Deduplication"),
  SHARED_SHUFFLES("sharedShuffles", "Shared shuffles"),
  JOIN_FILTERS("joinFilters", "Join filters"),
  STAGE_FILTERS("stageFilters", "Stage filters"),
  AGGREGATES("aggregates", "Aggregates"),
  TOP_K("topK", "Top-k"),
  WINDOWS("windows", "Windows"),
  SORTS("sorts", "Sorts"),
  DECIMALS("decimals", "Decimals");

  private final String id;
  private final String title;

  @SuppressWarnings("ImmutableEnumChecker") // It is, but for its parser's type.
  private final Setting<String> setting;

  RuleSetting(String id, String title) {
    this.id = id;
    this.title = title;
    setting = Setting.autoOr("sql." + id, SqlSettings.OFF, SqlSettings.ALWAYS);
  }

  /** Its name in settings, events and gauges. */
  public String id() {
    return id;
  }

  public String title() {
    return title;
  }

  Setting<String> setting() {
    return setting;
  }

  public boolean isOn(SQLConf session) {
    return whyOff(session).isEmpty();
  }

  public Optional<String> whyOff(SQLConf session) {
    return settingWith(SqlSettings.OFF, session).map(off -> off.key() + " is off");
  }

  /** Whether it ignores its costs. */
  public boolean isForced(SQLConf session) {
    return settingWith(SqlSettings.ALWAYS, session).isPresent();
  }

  private Optional<Setting<String>> settingWith(String value, SQLConf session) {
    return Stream.of(SqlSettings.ENABLED, setting)
        .filter(each -> SqlSettings.get(session, each).equals(value))
        .findFirst();
  }
}
