package io.faro.sql.rule;

/** What a rule makes of one node. A reason ends a sentence for users, such as "it has a hint". */
public sealed interface Outcome<P> {
  /** The plan takes the node's place. */
  record Fired<P>(P plan, String reason) implements Outcome<P> {}

  record Declined<P>(String reason) implements Outcome<P> {}

  static <P> Outcome<P> fired(P plan, String reason) {
    return new Fired<>(plan, reason);
  }

  static <P> Outcome<P> declined(String reason) {
    return new Declined<>(reason);
  }
}
