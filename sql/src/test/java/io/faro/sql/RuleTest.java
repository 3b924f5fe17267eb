package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.conf.RuleSetting;
import io.faro.sql.rule.Explanation;
import java.util.List;
import java.util.stream.Stream;

/**
 * The base of one rule's tests, which start with the other rules off. Each check runs its query
 * with and without the rules.
 */
public abstract class RuleTest extends LocalSession {
  private final RuleSetting rule;

  protected RuleTest(RuleSetting rule) {
    this.rule = rule;
    Stream.of(RuleSetting.values())
        .filter(other -> other != rule)
        .forEach(other -> spark.conf().set("spark.faro.sql." + other.id(), "off"));
  }

  protected void force() {
    spark.conf().set("spark.faro.sql." + rule.id(), "always");
  }

  /** The final plan must have this part, in the form of {@link Outline#shape}. */
  protected Result fires(String sql, String shape) {
    Result result = checked(sql);
    assertThat(sentences(result)).anyMatch(sentence -> sentence.startsWith("A "));
    assertThat(result.shape()).contains(shape);
    assertThat(result.plan().schema().catalogString())
        .isEqualTo(spark.sql(sql).queryExecution().analyzed().schema().catalogString());
    return result;
  }

  /** The rule must decline everywhere, and in one place with these words. */
  protected Result doesNotFire(String sql, String reason) {
    Result result = checked(sql);
    assertThat(sentences(result))
        .allMatch(sentence -> sentence.startsWith("No "))
        .anyMatch(sentence -> sentence.contains(reason));
    return result;
  }

  private List<String> sentences(Result result) {
    return Explanation.of(result.query()).stream()
        .filter(row -> row.get(0).equals(rule.title()))
        .map(row -> row.get(1))
        .toList();
  }
}
