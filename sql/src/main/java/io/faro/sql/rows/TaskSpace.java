package io.faro.sql.rows;

import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.SpillSettings;
import io.faro.spark.memory.MemoryGrant;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The execution memory and the spill files of one table or sorter. They are freed when the task
 * ends, if not before.
 *
 * <p>Spark may ask for the memory on any thread of the task. So the holder touches its rows only
 * {@link #guarded}, a block at a time.
 */
public final class TaskSpace {
  /** Had without asking, so that a task advances while others hold all memory. */
  private static final long FREE_BYTES = 1 << 20;

  private final TaskContext task = TaskContext.get();
  private final MemoryGrant grant = new MemoryGrant(task.taskMemoryManager(), FREE_BYTES);
  private final SpillSettings limits = SpillSettings.of(SparkEnv.get().conf());
  private final List<RowFile> files = new ArrayList<>();
  private final SQLMetric peakMetric;
  private final SQLMetric spillMetric;
  private long peakBytes;
  private long heldBytes;
  private RowSource served = RowSource.EMPTY;

  public TaskSpace(SQLMetric peakMetric, SQLMetric spillMetric) {
    this.peakMetric = peakMetric;
    this.spillMetric = spillMetric;
    var unused = task.addTaskCompletionListener((TaskCompletionListener) ended -> close());
  }

  /** The spiller moves the holder's rows to files, and calls {@link #spilled}. */
  public void spillWith(MemoryGrant.Spiller spiller) {
    grant.spillWith(spiller);
  }

  /** Whether the holder may have this much in all. It must not be called while {@link #guarded}. */
  public boolean covers(long bytes, long rows) {
    if (rows > limits.maxRecords()
        || bytes > Math.min(Pages.MOST_BYTES, limits.maxBytes())
        || !grant.covers(bytes)) {
      return false;
    }
    heldBytes = bytes;
    if (bytes > peakBytes) {
      peakMetric.add(bytes - peakBytes);
      task.taskMetrics().incPeakExecutionMemory(bytes - peakBytes);
      peakBytes = bytes;
    }
    return true;
  }

  public interface Work<T> {
    T run() throws IOException;
  }

  public <T> T guarded(Work<T> work) {
    synchronized (grant) {
      try {
        grant.checkIntact();
        return work.run();
      } catch (IOException e) {
        throw SparkInternals.raise(e);
      }
    }
  }

  public void spillNow() {
    try {
      grant.spillNow();
    } catch (IOException e) {
      throw SparkInternals.raise(e);
    }
  }

  public void spilled() {
    spillMetric.add(heldBytes);
    task.taskMetrics().incMemoryBytesSpilled(heldBytes);
    release();
  }

  private void release() {
    heldBytes = 0;
    grant.release();
  }

  public RowFile newFile() {
    synchronized (grant) {
      files.add(new RowFile(task));
      return files.get(files.size() - 1);
    }
  }

  /**
   * Hands out the rows that the holder has, and moves the rest to a file if Spark wants the memory.
   * It is called while {@link #guarded}.
   *
   * @param free drops the rows
   */
  public RowSource serve(RowSource held, Runnable free) {
    served = held;
    grant.keepOnly(heldBytes);
    spillWith(
        () -> {
          RowFile rest = newFile();
          rest.writeAll(served);
          served = rest.finish();
          spillWith(() -> {});
          free.run();
          spilled();
        });
    return new RowSource() {
      private boolean hasEnded;

      @Override
      public boolean addTo(RowBlock block) {
        task.killTaskIfInterrupted();
        if (!hasEnded) {
          hasEnded = guarded(() -> !served.addTo(block) && stopServing(free));
        }
        return !hasEnded;
      }
    };
  }

  private boolean stopServing(Runnable free) {
    served = RowSource.EMPTY;
    spillWith(() -> {});
    free.run();
    release();
    return true;
  }

  public void close() {
    synchronized (grant) {
      served = RowSource.EMPTY;
      grant.close();
      files.forEach(RowFile::close);
      files.clear();
    }
  }
}
