package io.faro.sql.operator;

import io.faro.sql.rows.RowSource;
import java.io.Serializable;
import java.util.Map;

/**
 * What one of Faro's operators does to the rows of a task. Equal steps give equal rows, so Spark
 * may run one for both.
 */
public interface Step extends Serializable {
  /** As plans show it. */
  String name();

  /** The labels of its metrics by their keys, beside the number of its rows. */
  Map<String, String> metrics();

  RowSource apply(RowSource input, StepRun run);
}
