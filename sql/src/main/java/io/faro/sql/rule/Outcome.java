package io.faro.sql.rule;

import java.util.List;
import java.util.function.BiFunction;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;

/** What a rule makes of one node. A reason ends a sentence for users, such as "it has a hint". */
public sealed interface Outcome<P> {
  /** The plan takes the node's place. */
  record Fired<P>(P plan, String reason) implements Outcome<P> {}

  record Declined<P>(String reason) implements Outcome<P> {}

  /**
   * The rule decides just before the node's operator runs, when its inputs have been measured.
   *
   * @param until such as "when both sides have been shuffled"
   * @param decision gets the operator and all above it in its stage, with the operator first
   */
  record Deferred(
      String until,
      Class<?> operator,
      BiFunction<List<SparkPlan>, Stage, Outcome<SparkPlan>> decision)
      implements Outcome<LogicalPlan> {}

  static <P> Outcome<P> fired(P plan, String reason) {
    return new Fired<>(plan, reason);
  }

  static <P> Outcome<P> declined(String reason) {
    return new Declined<>(reason);
  }
}
