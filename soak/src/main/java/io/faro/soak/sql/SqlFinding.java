package io.faro.soak.sql;

import static io.faro.soak.sql.Measure.BUSY_TASKS;
import static io.faro.soak.sql.Measure.DESCENTS;
import static io.faro.soak.sql.Measure.EXCHANGES;
import static io.faro.soak.sql.Measure.FETCHED_ROWS;
import static io.faro.soak.sql.Measure.PEAK_BYTES;
import static io.faro.soak.sql.Measure.RETAINED_BYTES;
import static io.faro.soak.sql.Measure.REUSED_EXCHANGES;
import static io.faro.soak.sql.Measure.RULE_FAILURES;
import static io.faro.soak.sql.Measure.SCANNED_BYTES;
import static io.faro.soak.sql.Measure.SHUFFLED_ROWS;
import static io.faro.soak.sql.Measure.SPARK_OPERATORS;
import static io.faro.soak.sql.Measure.SPILLED_BYTES;
import static io.faro.soak.sql.Measure.STORED_BYTES;
import static io.faro.soak.sql.Measure.UNSTEADY_ROWS;
import static io.faro.soak.sql.Measure.WEIGHED;

import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The ways in which a run on Faro can be worse than the same on stock Spark. */
enum SqlFinding {
  RULE_FAILED("a rule failed, as the log shows", (stock, faro) -> faro.get(RULE_FAILURES) > 0),
  NEW_ERROR("a new error", (stock, faro) -> !faro.passed()),
  OTHER_ANSWER("another answer", (stock, faro) -> !stock.answer().equals(faro.answer())),
  UNSTEADY("two actions on one RDD disagree", more(UNSTEADY_ROWS, 1, 0)),
  OTHER_ORDER("rows come in another order", (stock, faro) -> !stock.order().equals(faro.order())),
  ORDER_LOST("rows no longer come in key order", more(DESCENTS, 10, 100)),
  OTHER_COUNTS(
      "observed metrics or accumulators differ",
      (stock, faro) -> !stock.counts().equals(faro.counts())),
  REUSE_LOST(
      "an exchange is no longer reused",
      (stock, faro) ->
          faro.get(REUSED_EXCHANGES) < stock.get(REUSED_EXCHANGES)
              && faro.get(EXCHANGES) > stock.get(EXCHANGES)),
  FALLBACK(
      "Comet leaves an operator to Spark",
      (stock, faro) ->
          stock.readsOnlyThroughComet()
              && stock.get(SPARK_OPERATORS) == 0
              && faro.get(SPARK_OPERATORS) > 0),
  LARGER("the stored result is larger", more(STORED_BYTES, 1.1, 16 << 10)),
  FEWER_TASKS(
      "the work after the join runs on fewer cores",
      (stock, faro) -> faro.get(BUSY_TASKS) < Math.min(SqlWorker.CORES, stock.get(BUSY_TASKS))),
  MORE_MEMORY("a task takes more memory", more(PEAK_BYTES, 1.5, 32 << 20)),
  MORE_SPILLS("sorts and aggregates spill more", more(SPILLED_BYTES, 1.5, 64 << 20)),
  FETCHED_TWICE(
      "more shuffled rows are fetched",
      // A stage filter reads a shuffle again, and if it is forced it need not save anything.
      (stock, faro) ->
          (faro.get(WEIGHED) > 0 || !faro.firedRules().contains("stageFilters"))
              && more(FETCHED_ROWS, 1.01, 1000).test(stock, faro)),
  READ_IN_VAIN(
      "a source is read twice to little effect",
      (stock, faro) ->
          faro.get(WEIGHED) > 0
              && more(SCANNED_BYTES, 1.25, 8 << 20).test(stock, faro)
              && faro.get(SHUFFLED_ROWS) > 0.9 * (double) stock.get(SHUFFLED_ROWS)),
  RETAINED("a finished query holds more of the driver's heap", more(RETAINED_BYTES, 1, 1 << 20));

  final String words;

  @SuppressWarnings("ImmutableEnumChecker") // They have no state.
  private final BiPredicate<QueryRun, QueryRun> test;

  SqlFinding(String words, BiPredicate<QueryRun, QueryRun> test) {
    this.words = words;
    this.test = test;
  }

  private static BiPredicate<QueryRun, QueryRun> more(Measure measure, double factor, long slack) {
    return (stock, faro) ->
        (double) faro.get(measure) > factor * (double) stock.get(measure) + (double) slack;
  }

  /** Whether it counts even if Faro does not repeat it. The others also vary with timing. */
  boolean isGrave() {
    return compareTo(UNSTEADY) <= 0;
  }

  /** Stock Spark's run must have passed. */
  static Set<SqlFinding> between(QueryRun stock, QueryRun faro) {
    return Stream.of(values())
        .filter(finding -> faro.passed() || finding == NEW_ERROR)
        .filter(finding -> finding.test.test(stock, faro))
        .collect(Collectors.toCollection(TreeSet::new));
  }
}
