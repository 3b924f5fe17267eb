package io.faro.sql.rule;

import io.faro.sql.conf.RuleSetting;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** A rule with its setting and its guard. */
public record GuardedRule(RuleSetting setting, Supplier<SqlRule> rule, Guard guard) {
  public GuardedRule(RuleSetting setting, Supplier<SqlRule> rule) {
    this(setting, rule, new Guard("Faro's SQL rule " + setting.id()));
  }

  <T> Optional<T> run(Function<SqlRule, T> step) {
    return guard.run(() -> step.apply(rule.get()));
  }
}
