package io.faro.tools.gain;

import io.faro.tools.logs.Query;
import io.faro.tools.plans.Work;
import java.util.EnumMap;
import java.util.Map;

/**
 * Predicts a query's gain from where it spent its time. The saved parts and the range come from
 * {@code fit_gain_model.py}, and {@code docs/qualify.md} has the method and the hit rate.
 */
final class GainModel {
  /** The part of each kind of time that Faro saves. A negative one is added. */
  private static final Map<Work, Double> SAVED =
      Map.of(
          Work.DROPPED_ROWS,
          0.95,
          Work.SECOND_SCANS,
          -0.4,
          Work.GROUPED_ROWS,
          0.1,
          Work.REPEATED_SCANS,
          0.95,
          Work.SHUFFLE,
          0.6,
          Work.MAP_TASKS,
          0.3,
          Work.SORTS,
          0.6,
          Work.AGGREGATES,
          0.4,
          Work.WINDOWS,
          0.6);

  /** Beside Comet, only the rules that leave fewer rows act. */
  private static final Map<Work, Double> SAVED_ON_COMET =
      Map.of(
          Work.DROPPED_ROWS,
          0.95,
          Work.SECOND_SCANS,
          -0.3,
          Work.GROUPED_ROWS,
          0.35,
          Work.REPEATED_SCANS,
          0.6);

  /**
   * Spark times only a part of its work on an RDD's shuffle, so the rest is counted by the record.
   */
  private static final double SECONDS_PER_SHUFFLED_OBJECT = 5e-6;

  // The range reaches this factor, times the gain to this power, to either side.
  private static final double NOISE = 1.45;
  private static final double SPREAD = 0.05;

  private GainModel() {}

  /** Of the query's task time. It has every kind. */
  static Map<Work, Double> shares(Query query) {
    Map<Work, Double> shares = new EnumMap<>(Work.class);
    for (Work work : Work.values()) {
      shares.put(work, query.shape().shares().getOrDefault(work, 0.0));
    }
    if (!query.shape().isSql()) {
      Query.Tasks tasks = query.tasks();
      double seconds =
          Math.max(
              tasks.shuffleSeconds(), SECONDS_PER_SHUFFLED_OBJECT * (double) tasks.shuffledRows());
      shares.put(Work.SHUFFLE, Math.min(1, seconds / Math.max(1e-3, tasks.seconds())));
    }
    return shares;
  }

  static Gain predict(Query query, Obstacles obstacles) {
    Map<Work, Double> saved = obstacles.isOnComet() ? SAVED_ON_COMET : SAVED;
    if (obstacles.keepFaroOut()) {
      return Gain.NONE;
    }
    double savedOfTasks =
        shares(query).entrySet().stream()
            .filter(share -> obstacles.allow(share.getKey(), query))
            .mapToDouble(share -> share.getValue() * saved.getOrDefault(share.getKey(), 0.0))
            .sum();
    double likely =
        1 / (1 - Math.max(0, savedOfTasks) * query.jobSeconds() / Math.max(1e-3, query.seconds()));
    double factor = NOISE * Math.pow(likely, SPREAD);
    return new Gain(likely, likely / factor, likely * factor);
  }
}
