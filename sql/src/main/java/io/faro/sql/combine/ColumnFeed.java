package io.faro.sql.combine;

import io.faro.sql.operator.Feed;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.RowBlock;

/** What the generated code of a {@link CombineExec} calls. */
public final class ColumnFeed extends Feed {
  /** Long strings end a batch early. */
  private static final int MOST_WORDS = 16 << 10;

  private final Combination combination;
  private int row;

  public ColumnFeed(Combining step, StepRun.Factory runs) {
    super(step, runs);
    combination = (Combination) collector;
    combination.batch.makeRoom(RowBlock.FULL_ROWS);
  }

  public BatchColumn column(int ordinal) {
    return combination.batch.column(ordinal);
  }

  /** Where the columns take their next values. */
  public int row() {
    return row;
  }

  /** In place of {@link #add}. */
  public boolean endRow() {
    return (++row == RowBlock.FULL_ROWS || block.used() > MOST_WORDS) && endBatch();
  }

  @Override
  protected boolean handOver() {
    combination.batch.setSize(row);
    row = 0;
    return combination.batch.size() > 0 && combination.addColumns();
  }
}
