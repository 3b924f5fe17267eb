package io.faro.tools.plans;

/**
 * What tasks do, with the time that it takes stock Spark. Only the ratios and the order of size
 * count, since they divide a stage's measured time. {@code fit_gain_model.py} gives all but the
 * timed scans and the last two.
 */
public enum UnitOfWork {
  TASK(130_000_000),
  /** A millisecond that a scan has measured itself. */
  TIMED_SCAN(1_000_000),
  /** Beyond what its scan has measured. */
  SCANNED_VALUE(15),
  JOINED_ROW(15),
  SHUFFLED_ROW(390),
  SORTED_ROW(480),
  AGGREGATED_ROW(390),
  WINDOW_ROW(2400),
  /** A value that is parsed from text or comes from a database, or a row that is written. */
  CONVERTED(1000),
  ROW_IN_USERS_CODE(10_000);

  final double nanos;

  UnitOfWork(double nanos) {
    this.nanos = nanos;
  }
}
