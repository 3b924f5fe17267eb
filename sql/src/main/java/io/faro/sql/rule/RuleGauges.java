package io.faro.sql.rule;

import io.faro.spark.metrics.FaroSource;
import io.faro.spark.ui.RuleEvent;
import io.faro.sql.conf.RuleSetting;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkContext;

/** How often each rule has had each outcome, as gauges of the driver's metrics system. */
public final class RuleGauges {
  private static final Map<SparkContext, RuleGauges> BY_APPLICATION = new WeakHashMap<>();

  private final Map<String, Long> counts = new ConcurrentHashMap<>();

  private RuleGauges(SparkContext context) {
    for (RuleSetting rule : RuleSetting.values()) {
      for (String outcome : List.of(RuleEvent.FIRED, RuleEvent.DECLINED, RuleEvent.GAVE_UP)) {
        counts.put(name(rule.id(), outcome), 0L);
      }
    }
    context.env().metricsSystem().registerSource(new FaroSource(List.of(() -> counts)));
  }

  /** The first call registers them. */
  public static synchronized RuleGauges of(SparkContext context) {
    return BY_APPLICATION.computeIfAbsent(context, RuleGauges::new);
  }

  private static String name(String rule, String outcome) {
    return "sql." + rule + "." + outcome;
  }

  void count(RuleEvent event) {
    counts.merge(name(event.rule(), event.outcome()), 1L, Long::sum);
  }
}
