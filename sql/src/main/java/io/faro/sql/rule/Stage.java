package io.faro.sql.rule;

import io.faro.sql.conf.RuleSetting;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.SparkPlan;

/** What a rule is given while it changes a stage. */
public record Stage(RuleSetting rule, SparkContext context) {
  /** Records and posts what the rule has made of each subject in a stage's plan. */
  public void report(SparkPlan plan, Map<String, Outcome<SparkPlan>> outcomes) {
    if (outcomes.isEmpty()) {
      return;
    }
    Decisions decisions = Decisions.of(plan).orElseGet(Decisions::new);
    outcomes.forEach((subject, outcome) -> decisions.sharedAt(rule, subject).record(outcome));
    decisions.publish(context);
  }
}
