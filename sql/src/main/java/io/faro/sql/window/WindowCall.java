package io.faro.sql.window;

import io.faro.sql.aggregate.Accumulator;
import java.io.Serializable;

/** One function of a window. */
sealed interface WindowCall extends Serializable {
  /** Which rows its value needs. */
  enum Reach {
    /** Those up to its own, and a fixed number after. */
    NEAR,
    /** Also all that tie with its own. */
    PEERS,
    PARTITION
  }

  default Reach reach() {
    return Reach.NEAR;
  }

  record Ranked(RankKind ranking) implements WindowCall {}

  /**
   * {@code lag} or {@code lead}.
   *
   * @param otherwise the column for a row outside the partition, or {@link Accumulator#NONE} for
   *     null
   */
  record Shifted(int column, int offset, int otherwise) implements WindowCall {}

  /** An aggregate from the partition's first row on. */
  record Accumulated(Accumulator function, Reach reach) implements WindowCall {}
}
