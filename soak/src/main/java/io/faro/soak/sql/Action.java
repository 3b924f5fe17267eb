package io.faro.soak.sql;

import java.util.Locale;

/** What a program does with a query's result. */
enum Action {
  COLLECTED,
  TAKEN_TWICE_AS_AN_RDD,
  SPLIT_WITH_A_SEED,
  CACHED,
  WRITTEN,
  /** It is collected, and its DataFrame stays referenced. */
  KEPT,
  /** It is collected, and rows are inserted once its subqueries have run. */
  RACED_BY_AN_INSERT;

  String words() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
