package io.faro.soak.shuffle.job;

/** What a job does with its records. */
public enum JobOperator {
  PARTITION_BY,
  GROUP_BY_KEY,
  COGROUP,
  AGGREGATE_BY_KEY,
  REDUCE_BY_KEY,
  SORT_BY_KEY,
  SORT_WITHIN_PARTITIONS,
  BARRIER,
  SQL_REPARTITION,
  SQL_MERGE_JOIN,
  SQL_HASH_JOIN,
  SQL_WINDOW,
  SQL_AGGREGATE,
  SQL_SORT;

  boolean isSql() {
    return name().startsWith("SQL_");
  }

  /** Whether it gathers the values of a key in a hash table of objects. */
  boolean combines() {
    return this == GROUP_BY_KEY
        || this == COGROUP
        || this == AGGREGATE_BY_KEY
        || this == REDUCE_BY_KEY;
  }

  boolean sorts() {
    return this == SORT_BY_KEY || this == SORT_WITHIN_PARTITIONS || this == SQL_SORT;
  }
}
