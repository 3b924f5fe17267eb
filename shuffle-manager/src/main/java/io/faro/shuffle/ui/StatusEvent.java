package io.faro.shuffle.ui;

import io.faro.spark.conf.Release;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.jspecify.annotations.Nullable;

/**
 * What Faro does in an application. Event logs store this as JSON under the class's name, so the
 * names of the class and its fields must stay. Each field is empty if there is nothing to say.
 *
 * @param otherManager the class of the shuffle manager, if Faro runs as a plugin beside it
 * @param whyNoShuffle why Faro leaves all blocks to Spark
 * @param whyNoSqlRules why the SQL rules are off at the start
 * @param version Faro's, or null in the log of a release before 0.2.0
 */
public record StatusEvent(
    String otherManager, String whyNoShuffle, String whyNoSqlRules, @Nullable String version)
    implements SparkListenerEvent {
  /** Of this build. */
  public static StatusEvent of(String otherManager, String whyNoShuffle, String whyNoSqlRules) {
    return new StatusEvent(otherManager, whyNoShuffle, whyNoSqlRules, Release.VERSION);
  }
}
