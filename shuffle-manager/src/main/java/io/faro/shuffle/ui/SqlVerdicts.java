package io.faro.shuffle.ui;

import io.faro.spark.ui.RuleEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;

/** Keeps what the SQL rules have said about the latest queries, in bounded memory. */
final class SqlVerdicts {
  static final int MAX_QUERIES = 200;
  static final int MAX_OF_A_KIND = 100;
  private static final int LONGEST_DESCRIPTION = 200;

  /** By name, since an application of RDDs may have no Spark SQL. */
  private static final String QUERY_START =
      "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart";

  /** A query's first decisions come before its start, and its last ones after. */
  private final TreeMap<Long, String> descriptions = new TreeMap<>();

  private final TreeMap<Long, Activity.Verdicts> byQuery = new TreeMap<>();

  void onEvent(SparkListenerEvent event) {
    if (event instanceof RuleEvent decision) {
      Activity.Verdicts query =
          byQuery.computeIfAbsent(
              decision.query(), id -> new Activity.Verdicts(new ArrayList<>(), new ArrayList<>()));
      List<String> sentences =
          decision.outcome().equals(RuleEvent.DECLINED) ? query.declined() : query.acted();
      if (sentences.size() < MAX_OF_A_KIND && !sentences.contains(decision.sentence())) {
        sentences.add(decision.sentence());
      }
      if (byQuery.size() > MAX_QUERIES) {
        byQuery.pollFirstEntry();
      }
    } else if (event.getClass().getName().equals(QUERY_START)) {
      SparkListenerSQLExecutionStart start = (SparkListenerSQLExecutionStart) event;
      descriptions.put(
          start.executionId(),
          StringUtils.abbreviate(
              StringUtils.normalizeSpace(Objects.toString(start.description(), "")),
              LONGEST_DESCRIPTION));
      if (descriptions.size() > SqlSavings.MAX_QUERIES) {
        descriptions.keySet().stream()
            .filter(id -> !byQuery.containsKey(id))
            .findFirst()
            .ifPresent(descriptions::remove);
      }
    }
  }

  Map<Long, Activity.Verdicts> byQuery() {
    Map<Long, Activity.Verdicts> all = new HashMap<>(byQuery);
    all.replaceAll(
        (id, said) ->
            new Activity.Verdicts(List.copyOf(said.acted()), List.copyOf(said.declined())));
    return all;
  }

  Map<Long, String> descriptions() {
    return Map.copyOf(descriptions);
  }
}
