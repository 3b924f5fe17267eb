package io.faro.sql.operator;

import io.faro.sql.rows.BlockRows;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** What the generated code of a {@link CollectExec} calls. */
public class Feed {
  private final StepRun run;
  protected final Collecting.Collector collector;
  protected final RowBlock block;
  private BlockRows output = new BlockRows(RowSource.EMPTY, 0);
  private boolean isPausing;
  private boolean hasEnded;

  public Feed(Collecting step, StepRun.Factory runs) {
    run = runs.start();
    collector = step.start(run);
    block = collector.block();
  }

  /** Says once that the input should pause. It may take any number of rows to do so. */
  public final boolean add(UnsafeRow row) {
    block.add(row);
    return block.isFull() && endBatch();
  }

  /** Gives the collector the rows that wait, if there are any, and returns its answer. */
  protected boolean handOver() {
    return block.size() > 0 && collector.add();
  }

  protected final boolean endBatch() {
    boolean pauses = handOver() && !isPausing;
    isPausing |= pauses;
    block.clear();
    return pauses;
  }

  /** The input has paused or ended. */
  public final void flush() {
    hasEnded = !isPausing;
    if (hasEnded) {
      var unused = endBatch();
    }
    isPausing = false;
    output = run.output(collector.drain());
  }

  public final boolean isPausing() {
    return isPausing;
  }

  public final boolean hasEnded() {
    return hasEnded;
  }

  public final boolean hasNext() {
    return output.hasNext();
  }

  public final UnsafeRow next() {
    return output.next();
  }
}
