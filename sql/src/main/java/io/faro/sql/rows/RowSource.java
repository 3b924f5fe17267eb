package io.faro.sql.rows;

import java.util.Iterator;

/** Rows that come a block at a time. */
public interface RowSource {
  RowSource EMPTY = block -> false;

  /** Adds some rows to an empty block. False if there are no more, and again at each later call. */
  boolean addTo(RowBlock block);

  default boolean refill(RowBlock block) {
    block.clear();
    return addTo(block);
  }

  /** Each source is opened when the one before has ended. */
  static RowSource concat(Iterator<RowSource> sources) {
    return new RowSource() {
      private RowSource current = EMPTY;

      @Override
      public boolean addTo(RowBlock block) {
        while (!current.addTo(block)) {
          current = EMPTY;
          if (!sources.hasNext()) {
            return false;
          }
          current = sources.next();
        }
        return true;
      }
    };
  }
}
