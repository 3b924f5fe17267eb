package io.faro.sql;

import static io.faro.sql.conf.RuleSetting.DEDUPLICATION;
import static io.faro.sql.conf.RuleSetting.EARLY_AGGREGATES;
import static io.faro.sql.conf.RuleSetting.HASH_JOINS;
import static io.faro.sql.conf.RuleSetting.JOIN_FILTERS;
import static io.faro.sql.conf.RuleSetting.MERGED_SCANS;
import static io.faro.sql.conf.RuleSetting.ROLLUPS;
import static io.faro.sql.conf.RuleSetting.SHARED_SHUFFLES;
import static io.faro.sql.conf.RuleSetting.STAGE_FILTERS;

import io.faro.sql.exchange.SharedShuffles;
import io.faro.sql.hashjoin.HashJoins;
import io.faro.sql.joinfilter.JoinFilters;
import io.faro.sql.joinfilter.StageFilters;
import io.faro.sql.merge.MergedScans;
import io.faro.sql.pushdown.Deduplication;
import io.faro.sql.pushdown.EarlyAggregates;
import io.faro.sql.rollup.Rollups;
import io.faro.sql.rule.GuardedRule;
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
          new GuardedRule(HASH_JOINS, () -> new HashJoins()),
          new GuardedRule(JOIN_FILTERS, () -> new JoinFilters()),
          new GuardedRule(STAGE_FILTERS, () -> new StageFilters()));

  private Rules() {}
}
