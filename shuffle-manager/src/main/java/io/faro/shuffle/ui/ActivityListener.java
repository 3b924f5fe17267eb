package io.faro.shuffle.ui;

import io.faro.spark.metrics.SqlNames;
import io.faro.spark.ui.RuleEvent;
import io.faro.spark.ui.TabSection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.apache.commons.collections4.map.LRUMap;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;

/** Adds events up, live or from a log, in bounded memory. The oldest details give way. */
final class ActivityListener extends SparkListener {
  static final int MAX_SHUFFLES = 1000;
  static final int MAX_EXECUTORS = 2000;
  static final int MAX_PAIRS = 20_000;
  private static final int MAX_STAGES_OF_A_SECTION = 20;

  private final List<TabSection> sections = TabSection.all();

  private final Map<String, Long> totals = new HashMap<>();
  private final Map<String, Activity.Executor> executors = new LRUMap<>(MAX_EXECUTORS, 16);
  private final Map<Integer, Activity.Shuffle> shuffles = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<String, TreeMap<Integer, List<Long>>> figures = new HashMap<>();
  private final TreeMap<Integer, OriginsEvent.Origin> origins = new TreeMap<>();
  private final SqlSavings savings = new SqlSavings();
  private final SqlVerdicts verdicts = new SqlVerdicts();
  private StatusEvent status = EarlierLogs.STATUS;
  private int pairs;

  @Override
  public synchronized void onOtherEvent(SparkListenerEvent logged) {
    SparkListenerEvent event = EarlierLogs.upgraded(logged);
    verdicts.onEvent(event);
    if (event instanceof FaroEvent faro && faro.format() == FaroEvent.FORMAT) {
      faro.entries().forEach(this::add);
      dropOldest();
    } else if (event instanceof OriginsEvent written) {
      written.origins().forEach(origin -> origins.put(origin.shuffle(), origin));
      // Twice as many, since some shuffles are never read.
      while (origins.size() > 2 * MAX_SHUFFLES) {
        origins.pollFirstEntry();
      }
    } else if (event instanceof RuleEvent decision
        && decision.rule().equals(SqlNames.HASH_JOINS)
        && decision.outcome().equals(RuleEvent.FIRED)) {
      savings.add(decision.query(), new Activity.Savings(0, 1));
    } else if (event instanceof StatusEvent started) {
      status = started;
    }
  }

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted submitted) {
    savings.onSubmitted(submitted);
  }

  private void add(FaroEvent.Entry entry) {
    addTo(totals, entry);
    Activity.Executor before =
        executors.getOrDefault(entry.executor(), new Activity.Executor(new HashMap<>(), 0, 0, 0));
    addTo(before.counters(), entry);
    executors.put(
        entry.executor(),
        new Activity.Executor(
            before.counters(),
            entry.pinnedBytes(),
            Math.max(before.peakPinnedBytes(), entry.peakPinnedBytes()),
            entry.budgetBytes()));
    if (entry.shuffle() >= 0) {
      Activity.Shuffle shuffle =
          shuffles.computeIfAbsent(
              entry.shuffle(), id -> new Activity.Shuffle(new HashMap<>(), new HashMap<>()));
      addTo(shuffle.counters(), entry);
      pairs += shuffle.byExecutor().containsKey(entry.executor()) ? 0 : 1;
      addTo(shuffle.byExecutor().computeIfAbsent(entry.executor(), id -> new HashMap<>()), entry);
    }
  }

  private static void addTo(Map<String, Long> sums, FaroEvent.Entry entry) {
    entry.counters().forEach((name, amount) -> sums.merge(name, amount, Long::sum));
  }

  private void dropOldest() {
    for (var oldest = shuffles.values().iterator();
        shuffles.size() > MAX_SHUFFLES || pairs > MAX_PAIRS; ) {
      Map<String, Map<String, Long>> details = oldest.next().byExecutor();
      pairs -= details.size();
      details.clear();
      if (shuffles.size() > MAX_SHUFFLES) {
        oldest.remove();
      }
    }
  }

  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted completed) {
    savings.onCompleted(completed.stageInfo());
    Map<String, String> accumulators = new HashMap<>();
    for (var each = completed.stageInfo().accumulables().valuesIterator(); each.hasNext(); ) {
      AccumulableInfo info = each.next();
      if (info.name().isDefined()
          && info.name().get().startsWith(TabSection.ACCUMULATOR_PREFIX)
          && info.value().isDefined()) {
        // From a log, the value is text already.
        accumulators.put(info.name().get(), String.valueOf(info.value().get()));
      }
    }
    for (TabSection section : sections) {
      List<Long> found = section.figuresOf(accumulators);
      if (!found.isEmpty()) {
        TreeMap<Integer, List<Long>> byStage =
            figures.computeIfAbsent(section.storedName(), name -> new TreeMap<>());
        byStage.put(completed.stageInfo().stageId(), List.copyOf(found));
        if (byStage.size() > MAX_STAGES_OF_A_SECTION) {
          byStage.pollFirstEntry();
        }
      }
    }
  }

  synchronized Activity snapshot() {
    Activity activity = new Activity();
    activity.totals = Map.copyOf(totals);
    activity.executors =
        copy(
            executors,
            each ->
                new Activity.Executor(
                    Map.copyOf(each.counters()),
                    each.pinnedBytes(),
                    each.peakPinnedBytes(),
                    each.budgetBytes()));
    activity.shuffles =
        copy(
            shuffles,
            each ->
                new Activity.Shuffle(
                    Map.copyOf(each.counters()), copy(each.byExecutor(), Map::copyOf)));
    figures.forEach((name, byStage) -> activity.addSection(name, Map.copyOf(byStage)));
    activity.status = status;
    activity.originByShuffle = Map.copyOf(origins);
    activity.savingsByQuery = savings.byQuery();
    activity.verdictsByQuery = verdicts.byQuery();
    activity.descriptionByQuery = verdicts.descriptions();
    return activity;
  }

  private static <K, V> Map<K, V> copy(Map<K, V> map, UnaryOperator<V> copyOfValue) {
    Map<K, V> copy = new HashMap<>(map);
    copy.replaceAll((key, value) -> copyOfValue.apply(value));
    return copy;
  }
}
