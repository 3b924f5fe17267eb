package io.faro.sql.combine;

import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowBlock;

/**
 * What a table keeps for each group. A group's state starts as zeros, and may point to further
 * words in the same pages.
 */
public interface Combiner {
  int stateWords();

  /** {@code groups} has the address of each row's state. */
  void update(ColumnBatch batch, int[] groups, Pages pages);

  /**
   * Writes the next row of a group, and says whether it has more. Its key follows its state.
   *
   * @param isSpill whether the row is for {@link Combining#merging}, and not for the operator above
   */
  boolean write(Pages pages, int group, GroupKeys keys, RowBlock block, boolean isSpill);

  /** All groups are gone. */
  default void clear() {}
}
