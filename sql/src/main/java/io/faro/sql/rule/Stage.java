package io.faro.sql.rule;

import io.faro.sql.conf.RuleSetting;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;

/**
 * What a rule is given while it changes a stage.
 *
 * @param reservedBytes what a task's operators that cannot spill have been promised so far
 */
public record Stage(RuleSetting rule, SparkContext context, AtomicLong reservedBytes) {
  /** Records and posts what the rule has made of each subject in a stage's plan. */
  public void report(SparkPlan plan, Map<String, Outcome<SparkPlan>> outcomes) {
    if (outcomes.isEmpty()) {
      return;
    }
    Decisions decisions = Decisions.of(plan).orElseGet(Decisions::new);
    outcomes.forEach((subject, outcome) -> decisions.sharedAt(rule, subject).record(outcome));
    decisions.publish(context);
  }

  public boolean isForced() {
    return rule.isForced(SQLConf.get());
  }
}
