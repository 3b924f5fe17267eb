package io.faro.shuffle.ui;

import io.faro.spark.metrics.SqlNames;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.collections4.map.LRUMap;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.StageInfo;

/** Adds up what the SQL rules have done for each query, in bounded memory. */
final class SqlSavings {
  static final int MAX_QUERIES = 1000;
  private static final int MAX_REMEMBERED = 10_000;

  private final Map<Integer, Long> queryByStage = new LRUMap<>(MAX_REMEMBERED, 16);

  /** A stage reports a filter's total so far, and several stages may run one filter. */
  private final Map<Long, Long> droppedByFilter = new LRUMap<>(MAX_REMEMBERED, 16);

  /** Older queries are summed under {@link SqlNames.NO_QUERY}. */
  private final TreeMap<Long, Activity.Savings> byQuery = new TreeMap<>();

  static long queryOf(SparkListenerStageSubmitted stage) {
    return stage.properties() == null
        ? SqlNames.NO_QUERY
        : SqlNames.queryOf(stage.properties().getProperty(SqlNames.QUERY_PROPERTY))
            .orElse(SqlNames.NO_QUERY);
  }

  void onSubmitted(SparkListenerStageSubmitted stage) {
    queryByStage.put(stage.stageInfo().stageId(), queryOf(stage));
  }

  void onCompleted(StageInfo stage) {
    long query = queryByStage.getOrDefault(stage.stageId(), SqlNames.NO_QUERY);
    queryByStage.remove(stage.stageId());
    for (var each = stage.accumulables().valuesIterator(); each.hasNext(); ) {
      AccumulableInfo metric = each.next();
      String value = metric.value().isDefined() ? String.valueOf(metric.value().get()) : "";
      if (metric.name().contains(SqlNames.DROPPED_ROWS) && value.matches("\\d{1,18}")) {
        long before = droppedByFilter.getOrDefault(metric.id(), 0L);
        long total = Math.max(before, Long.parseLong(value));
        droppedByFilter.put(metric.id(), total);
        add(query, new Activity.Savings(total - before, 0));
      }
    }
  }

  void add(long query, Activity.Savings more) {
    byQuery.merge(query, more, Activity.Savings::plus);
    if (byQuery.size() > MAX_QUERIES) {
      var oldest = byQuery.tailMap(SqlNames.NO_QUERY, false).pollFirstEntry();
      add(SqlNames.NO_QUERY, oldest.getValue());
    }
  }

  Map<Long, Activity.Savings> byQuery() {
    return Map.copyOf(byQuery);
  }
}
