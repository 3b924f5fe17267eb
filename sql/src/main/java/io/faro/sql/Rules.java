package io.faro.sql;

import static io.faro.sql.conf.RuleSetting.HASH_JOINS;
import static io.faro.sql.conf.RuleSetting.JOIN_FILTERS;

import io.faro.sql.hashjoin.HashJoins;
import io.faro.sql.joinfilter.JoinFilters;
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
          new GuardedRule(HASH_JOINS, () -> new HashJoins()),
          new GuardedRule(JOIN_FILTERS, () -> new JoinFilters()));

  private Rules() {}
}
