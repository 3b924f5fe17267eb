package io.faro.soak.sql;

import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** The shapes that random queries are given, each with its share of them. */
public enum QueryPattern {
  /** All the others, and queries of no special shape. */
  ANY(0),
  GROUPED_JOIN(2),
  ROLLUP(3),
  TOTALS(6),
  SET_OPERATION(2),
  WINDOW_OVER_GROUPS(2),
  DERIVED_SIDE(2),
  WINDOW(2),
  CHOICE(1),
  DECIMAL(1);

  private final int share;

  QueryPattern(int share) {
    this.share = share;
  }

  static List<QueryPattern> byShare() {
    return Stream.of(values())
        .flatMap(pattern -> Collections.nCopies(pattern.share, pattern).stream())
        .toList();
  }
}
