package io.faro.sql.rule;

import io.faro.sql.conf.RuleSetting;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.internal.SQLConf;

/**
 * What a rule is given while it changes a stage.
 *
 * @param reservedBytes what a task's operators that cannot spill have been promised so far
 */
public record Stage(RuleSetting rule, SparkContext context, AtomicLong reservedBytes) {
  public boolean isForced() {
    return rule.isForced(SQLConf.get());
  }
}
