package io.faro.sql.combine;

import io.faro.sql.operator.Collecting;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A step that combines the rows of each key in a hash table. */
public interface Combining extends Collecting {
  String INPUT_ROWS = "numInputRows";
  String PASSED_ROWS = "numPassedRows";

  RowType input();

  List<Integer> keys();

  /** The ordinals of all columns that it reads from a {@link ColumnBatch}. */
  List<Integer> columns();

  /** How many rows a group usually gives at most. */
  default int rowsOfAGroup() {
    return 1;
  }

  Combiner newCombiner();

  /** The step that combines this one's spilled rows. */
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
  default Collector start(StepRun run) {
    return new Combination(this, run);
  }
}
