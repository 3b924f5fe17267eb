package io.faro.sql.compat;

import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext$;
import org.apache.spark.TaskContextImpl;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.Option;

/** Reads the first rows of a scan's tasks on the driver itself, with Spark's reader and no job. */
public final class DriverScan {
  private final SparkPlan scan;
  private final RDD<?> tasks;

  /**
   * The plan is a range, or columns of a scan of Parquet or ORC files with conditions on its
   * partitions.
   */
  public DriverScan(LogicalPlan plan) {
    scan =
        Trees.descendants(SparkSession.active().sessionState().planner().plan(plan).next()).stream()
            .filter(
                operator -> operator instanceof FileSourceScanExec || operator instanceof RangeExec)
            .findFirst()
            .orElseThrow();
    tasks = scan.supportsColumnar() ? scan.executeColumnar() : scan.execute();
  }

  public int taskCount() {
    return tasks.getNumPartitions();
  }

  /** The expression with positions in the rows that are read in place of its columns. */
  public Expression bound(Expression value) {
    return Trees.bound(value, scan);
  }

  /** A row is valid only during its call. */
  public void read(int task, int mostRows, Consumer<InternalRow> reader) {
    Partition files = tasks.partitions()[task];
    TaskContextImpl context = TaskContext$.MODULE$.empty();
    // A range needs the context as its thread's. A scan of files must not have it, or it would take
    // locks in the name of a real task.
    if (scan instanceof RangeExec) {
      TaskContext$.MODULE$.setTaskContext(context);
    }
    try {
      scala.collection.Iterator<?> items = tasks.compute(files, context);
      for (int left = mostRows; left > 0 && items.hasNext(); ) {
        Object item = items.next();
        Iterator<InternalRow> rows =
            item instanceof ColumnarBatch batch
                ? batch.rowIterator()
                : List.of((InternalRow) item).iterator();
        for (; left > 0 && rows.hasNext(); left--) {
          reader.accept(rows.next());
        }
      }
    } finally {
      TaskContext$.MODULE$.unset();
      context.markTaskCompleted(Option.empty()); // It closes the file.
    }
  }
}
