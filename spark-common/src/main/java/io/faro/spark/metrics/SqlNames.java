package io.faro.spark.metrics;

import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The names by which the tab and the tools for event logs recognise what SQL has done. */
public final class SqlNames {
  /** The metric of a join filter. Event logs store it, so it must stay. */
  public static final String DROPPED_ROWS = "number of rows dropped";

  /** The property in which Spark gives each job the id of its query. */
  public static final String QUERY_PROPERTY = "spark.sql.execution.id";

  /** Stands for the query of a job that Spark does not count as SQL. */
  public static final long NO_QUERY = -1;

  /** The rule whose events count as hash joins. Only stored event logs have those. */
  public static final String HASH_JOINS = "hashJoins";

  private SqlNames() {}

  /** The id in the value of {@link #QUERY_PROPERTY}, if there is one. */
  public static OptionalLong queryOf(@Nullable String property) {
    return property != null && property.matches("\\d{1,18}")
        ? OptionalLong.of(Long.parseLong(property))
        : OptionalLong.empty();
  }
}
