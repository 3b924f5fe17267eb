package io.faro.sql;

import static io.faro.sql.conf.RuleSetting.AGGREGATES;
import static io.faro.sql.conf.RuleSetting.DECIMALS;
import static io.faro.sql.conf.RuleSetting.DEDUPLICATION;
import static io.faro.sql.conf.RuleSetting.EARLY_AGGREGATES;
import static io.faro.sql.conf.RuleSetting.JOIN_FILTERS;
import static io.faro.sql.conf.RuleSetting.MERGED_SCANS;
import static io.faro.sql.conf.RuleSetting.ROLLUPS;
import static io.faro.sql.conf.RuleSetting.SHARED_SHUFFLES;
import static io.faro.sql.conf.RuleSetting.SORTS;
import static io.faro.sql.conf.RuleSetting.STAGE_FILTERS;
import static io.faro.sql.conf.RuleSetting.TOP_K;
import static io.faro.sql.conf.RuleSetting.WINDOWS;

import io.faro.sql.aggregate.Aggregates;
import io.faro.sql.decimal.Decimals;
import io.faro.sql.exchange.SharedShuffles;
import io.faro.sql.joinfilter.JoinFilters;
import io.faro.sql.joinfilter.StageFilters;
import io.faro.sql.merge.MergedScans;
import io.faro.sql.pushdown.Deduplication;
import io.faro.sql.pushdown.EarlyAggregates;
import io.faro.sql.rollup.Rollups;
import io.faro.sql.rule.GuardedRule;
import io.faro.sql.sort.Sorts;
import io.faro.sql.window.TopK;
import io.faro.sql.window.Windows;
import java.util.List;

/** The one list of rules. */
final class Rules {
  /**
   * In the order in which they run. Each is made in a lambda, so that it is first loaded under its
   * own guard.
   */
  static final List<GuardedRule> ALL =
      List.of(
          new GuardedRule(MERGED_SCANS, () -> new MergedScans()),
          new GuardedRule(ROLLUPS, () -> new Rollups()),
          new GuardedRule(EARLY_AGGREGATES, () -> new EarlyAggregates()),
          new GuardedRule(DEDUPLICATION, () -> new Deduplication()),
          new GuardedRule(SHARED_SHUFFLES, () -> new SharedShuffles()),
          new GuardedRule(JOIN_FILTERS, () -> new JoinFilters()),
          new GuardedRule(STAGE_FILTERS, () -> new StageFilters()),
          new GuardedRule(AGGREGATES, () -> new Aggregates()),
          new GuardedRule(TOP_K, () -> new TopK()),
          new GuardedRule(WINDOWS, () -> new Windows()),
          new GuardedRule(SORTS, () -> new Sorts()),
          new GuardedRule(DECIMALS, () -> new Decimals()));

  private Rules() {}
}
