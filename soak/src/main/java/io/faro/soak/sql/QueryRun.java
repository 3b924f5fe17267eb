package io.faro.soak.sql;

import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * All that a program could observe of one run of a query.
 *
 * @param what the query with its tables and settings, for a person to repeat it
 * @param answer empty if it failed
 * @param order equal for two runs if their rows must have come in the same order, and did
 * @param counts what observed metrics and accumulators have counted
 * @param plan as it ended, or the error
 */
record QueryRun(
    String what,
    Set<String> features,
    Set<String> firedRules,
    String answer,
    String order,
    String counts,
    Map<Measure, Long> measures,
    String plan) {
  static QueryRun failed(String what, String error) {
    return new QueryRun(what, Set.of(), Set.of(), "", "", "", Map.of(), error);
  }

  boolean passed() {
    return !answer.isEmpty();
  }

  long get(Measure measure) {
    return measures.getOrDefault(measure, 0L);
  }

  /**
   * Whether it ran on Comet, and even the scans that adaptive execution has dropped were Comet's.
   */
  boolean readsOnlyThroughComet() {
    return plan.contains("CometNativeScan")
        && Stream.of("LocalTableScan", "Range", "FileScan", "InMemoryTableScan", "ExistingRDD")
            .noneMatch(plan::contains);
  }
}
