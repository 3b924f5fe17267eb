package io.faro.soak.sql;

/** What is measured of a run, beside its answer. None is a time. */
enum Measure {
  RULE_FAILURES,
  /** Operators that Comet has left to Spark, subqueries included. */
  SPARK_OPERATORS,
  FILTERS_GIVEN_UP,
  DROPPED_ROWS,
  EXCHANGES,
  REUSED_EXCHANGES,
  /** Rows that two actions on one RDD see differently, or that a split puts in both parts. */
  UNSTEADY_ROWS,
  /** How often the first column is smaller than in the row before. */
  DESCENTS,
  /** The bytes of the result's files, or of its cached form. */
  STORED_BYTES,
  /** The tasks in which the work on a join's result ran. */
  BUSY_TASKS,
  /** The most execution memory of one task. */
  PEAK_BYTES,
  /** By sorts and aggregates. */
  SPILLED_BYTES,
  SHUFFLED_ROWS,
  FETCHED_ROWS,
  SCANNED_BYTES,
  /** The heap that the finished DataFrame holds. */
  RETAINED_BYTES,
  /** 1 if the rules were left to weigh their costs. */
  WEIGHED
}
