package io.faro.sql.operator;

import static java.util.Objects.requireNonNull;

import io.faro.sql.compat.Metrics;
import io.faro.sql.rows.BlockRows;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.TaskSpace;
import java.io.Serializable;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;

/** The metrics and the memory of one operator in one task. */
public final class StepRun {
  public static final String OUTPUT_ROWS = "numOutputRows";

  /** Those of a step that holds rows. */
  public static final Map<String, String> MEMORY_METRICS =
      Map.of(Metrics.PEAK_MEMORY, "peak memory", Metrics.SPILL_SIZE, "spill size");

  /** What an operator sends to its tasks. */
  public static final class Factory implements Serializable {
    private static final long serialVersionUID = 1;

    private final HashMap<String, SQLMetric> metrics;
    private final int fields;
    private transient @Nullable Reference<StepRun> latest;

    Factory(Map<String, SQLMetric> metrics, int fields) {
      this.metrics = new HashMap<>(metrics);
      this.fields = fields;
    }

    public StepRun start() {
      StepRun run = new StepRun(metrics, fields);
      latest = new WeakReference<>(run);
      return run;
    }

    /** A merge join above has seen all rows that it needs. */
    void closeLatest() {
      StepRun run = latest == null ? null : latest.get();
      if (run != null) {
        run.close();
      }
    }
  }

  private final Map<String, SQLMetric> metrics;
  private final int fields;
  private final List<TaskSpace> spaces = new ArrayList<>();
  private boolean isClosed;

  private StepRun(Map<String, SQLMetric> metrics, int fields) {
    this.metrics = metrics;
    this.fields = fields;
  }

  public SQLMetric metric(String key) {
    return requireNonNull(metrics.get(key));
  }

  public TaskSpace newSpace() {
    spaces.add(new TaskSpace(metric(Metrics.PEAK_MEMORY), metric(Metrics.SPILL_SIZE)));
    return spaces.get(spaces.size() - 1);
  }

  /** Counts the step's rows, and gives them to Spark. */
  public BlockRows output(RowSource rows) {
    SQLMetric count = metric(OUTPUT_ROWS);
    return new BlockRows(
        block -> {
          try {
            return !isClosed && rows.addTo(block);
          } finally {
            count.add(block.size());
          }
        },
        fields);
  }

  private void close() {
    isClosed = true;
    spaces.forEach(TaskSpace::close);
  }
}
