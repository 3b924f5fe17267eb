package io.faro.sql.rule;

import io.faro.sql.conf.RuleSetting;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.estimate.Estimates;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.internal.SQLConf;

/** What a rule is given while it rewrites one query. */
public record Planning(
    RuleSetting rule, SparkContext context, Decisions decisions, Estimates estimates) {
  public SQLConf session() {
    return SQLConf.get();
  }

  /** Whether the rule is to ignore its costs. It must still be safe. */
  public boolean isForced() {
    return rule.isForced(session());
  }

  /** The subject is what the rule would make there, such as "filter on `orders`". */
  public Decisions.Place place(String subject) {
    return decisions.at(rule, subject);
  }

  /** Whether Comet runs the query. A rule then makes only what Comet runs natively. */
  public boolean isNative() {
    return SqlSettings.isBesideComet(context.conf());
  }
}
