package io.faro.tools.gain;

import io.faro.tools.logs.Query;

/**
 * Predicts a query's gain from where stock Spark spent its time. The saved parts and the range come
 * from {@code fit_gain_model.py}, and {@code docs/qualify.md} has the method and the hit rate.
 */
final class GainModel {
  /** Spark times only a part of its work on a shuffle, so the rest is counted by the row. */
  private static final double SECONDS_PER_SHUFFLED_ROW = 1e-6;

  private static final double SECONDS_PER_SHUFFLED_OBJECT = 5e-6;

  /** A stage that takes longer for each row spends the rest on other work, such as small files. */
  private static final double MOST_SECONDS_PER_DROPPED_ROW = 4e-6;

  // The part of each kind of time that Faro saves.
  private static final double SHUFFLE_SAVED = 0.5;
  private static final double SORT_SAVED = 0.1;
  private static final double DROPPED_ROWS_SAVED = 0.85;

  // The range reaches this factor, times the gain to this power, to either side.
  private static final double NOISE = 1.33;
  private static final double SPREAD = 0.6;

  /** Shares of a query's task time. Time for dropped rows counts in neither of the others. */
  public record Shares(double shuffle, double sorts, double droppedRows) {
    static Shares of(Query query) {
      Query.Tasks tasks = query.tasks();
      double perRow =
          query.shape().isSql() ? SECONDS_PER_SHUFFLED_ROW : SECONDS_PER_SHUFFLED_OBJECT;
      double all = Math.max(1e-3, tasks.seconds());
      double droppedSeconds =
          Math.min(
              tasks.droppedRowSeconds(),
              MOST_SECONDS_PER_DROPPED_ROW * (double) tasks.shuffledRows());
      double dropped = Math.min(1, droppedSeconds / all);
      double sorts = Math.min(1, tasks.sortSeconds() / all);
      double shuffleSeconds =
          Math.max(tasks.shuffleSeconds(), perRow * (double) tasks.shuffledRows());
      double shuffle = Math.min(1 - sorts, shuffleSeconds / all);
      return new Shares((1 - dropped) * shuffle, (1 - dropped) * sorts, dropped);
    }
  }

  private GainModel() {}

  static Gain predict(Query query, Obstacles obstacles) {
    Shares shares = Shares.of(query);
    Query.Shape shape = query.shape();
    boolean rules = obstacles.allowsSqlRules() && !shape.isStreaming();
    boolean filters = rules && shape.hasKeySource();
    double shuffleSaved = obstacles.allowsShuffle() ? SHUFFLE_SAVED : 0;
    double savedOfTasks =
        shuffleSaved * shares.shuffle()
            + (rules ? SORT_SAVED * shares.sorts() : 0)
            + (filters ? DROPPED_ROWS_SAVED : shuffleSaved / 2) * shares.droppedRows();
    if (!rules && !obstacles.allowsShuffle()) {
      return Gain.NONE;
    }
    double likely = 1 / (1 - savedOfTasks * query.jobSeconds() / Math.max(1e-3, query.seconds()));
    double factor = NOISE * Math.pow(likely, SPREAD);
    return new Gain(likely, likely / factor, likely * factor);
  }
}
