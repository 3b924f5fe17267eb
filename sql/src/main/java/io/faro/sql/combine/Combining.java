package io.faro.sql.combine;

import io.faro.sql.operator.Step;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A step that combines the rows of each key in a hash table. */
public interface Combining extends Step {
  String INPUT_ROWS = "numInputRows";
  String PASSED_ROWS = "numPassedRows";

  /**
   * When a table may give its rows before its input has ended, so that a key comes more than once.
   */
  enum Flushing {
    NEVER,
    /** As late as can be, since the result depends on the order in which values are added. */
    WHEN_MEMORY_IS_SHORT,
    WHEN_IT_PAYS
  }

  RowType input();

  List<Integer> keys();

  /** The ordinals of all columns that it reads from a {@link ColumnBatch}. */
  List<Integer> columns();

  Flushing flushing();

  Combiner newCombiner();

  /** The step that combines this one's spilled rows. Only one that never flushes needs it. */
  Combining merging();

  /** Whether it gives a row even for no input. */
  default boolean hasOneGroup() {
    return false;
  }

  /** What becomes of the table's rows. */
  default RowSource finish(RowSource rows, StepRun run) {
    return rows;
  }

  @Override
  default Map<String, String> metrics() {
    Map<String, String> labels = new HashMap<>(StepRun.MEMORY_METRICS);
    labels.put(INPUT_ROWS, "number of input rows");
    labels.put(PASSED_ROWS, "number of rows passed through");
    return labels;
  }

  @Override
  default RowSource apply(RowSource input, StepRun run) {
    return finish(new Combination(this, run).over(input), run);
  }
}
