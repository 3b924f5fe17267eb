package io.faro.sql.combine;

import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.BlockRows;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** What the generated code of a {@link CombineExec} calls. */
public final class Feed {
  /** Long strings end a batch early. */
  private static final int MOST_WORDS = 16 << 10;

  private final Combining step;
  private final StepRun run;
  private final Combination combination;
  private final ColumnBatch batch;
  private BlockRows output = new BlockRows(RowSource.EMPTY, 0);
  private int row;
  private boolean isPausing;
  private boolean hasEnded;

  public Feed(Combining step, StepRun.Factory runs) {
    this.step = step;
    run = runs.start();
    combination = new Combination(step, run);
    batch = combination.batch;
    batch.makeRoom(RowBlock.FULL_ROWS);
  }

  public BatchColumn column(int ordinal) {
    return batch.column(ordinal);
  }

  /** Where the columns take their next values. */
  public int row() {
    return row;
  }

  /** Says once that the input should pause. It may take any number of rows to do so. */
  public boolean endRow() {
    return (++row == RowBlock.FULL_ROWS || batch.block.used() > MOST_WORDS) && endBatch();
  }

  private boolean endBatch() {
    batch.setSize(row);
    boolean pauses = combination.add() && !isPausing;
    isPausing |= pauses;
    batch.block.clear();
    row = 0;
    return pauses;
  }

  /** The input has paused or ended. */
  public void flush() {
    hasEnded = !isPausing;
    if (hasEnded && row > 0) {
      var unused = endBatch();
    }
    isPausing = false;
    output = run.output(step.finish(combination.drain(), run));
  }

  public boolean isPausing() {
    return isPausing;
  }

  public boolean hasEnded() {
    return hasEnded;
  }

  public boolean hasNext() {
    return output.hasNext();
  }

  public UnsafeRow next() {
    return output.next();
  }
}
