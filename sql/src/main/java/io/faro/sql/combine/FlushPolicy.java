package io.faro.sql.combine;

/**
 * Decides from a table's own hits whether it grows, starts again, or passes rows through. It counts
 * rows and never reads a clock, so the same input gives the same output.
 */
final class FlushPolicy {
  /**
   * A table of twice this many rows fits the CPU's cache. It is judged each time that it has
   * doubled.
   */
  private static final int FIRST_CHECK = 1 << 14;

  /** A table grows while its hits point to no more keys than this. */
  private static final int MOST_KEYS = 1 << 22;

  /** A small table that leaves more of its rows costs more than it saves. */
  private static final double MOST_LEFT = 0.8;

  private static final int PASSED_BETWEEN_TRIALS = 1 << 20;

  private long nextCheck = FIRST_CHECK;
  private long rowsSinceFlush;
  private long rowsSinceCheck;
  private int lastGroupAtCheck = -1;
  private int groupsAtCheck;
  private long hitsOnOldGroups;
  private long rowsToPass;

  boolean passesThrough() {
    return rowsToPass > 0;
  }

  /** After the table has taken so many rows. */
  boolean wantsFlush(GroupTable table, int rows) {
    if (passesThrough()) {
      rowsToPass -= rows;
      return true;
    }
    rowsSinceFlush += rows;
    rowsSinceCheck += rows;
    hitsOnOldGroups += groupsAtCheck == 0 ? 0 : table.hitsUpTo(lastGroupAtCheck, rows);
    if (table.rows() < nextCheck) {
      return false;
    }
    // Keys that only come in runs need no large table. If n keys come at random, a row meets one of
    // g old ones with the chance g / n.
    if (table.rows() < MOST_KEYS && hitsOnOldGroups * MOST_KEYS >= rowsSinceCheck * groupsAtCheck) {
      startWindow(2 * nextCheck, table.lastGroup(), table.size());
      return false;
    }
    rowsToPass =
        (double) table.rows() > MOST_LEFT * (double) rowsSinceFlush ? PASSED_BETWEEN_TRIALS : 0;
    return true;
  }

  /** The table is empty again. */
  void restart() {
    rowsSinceFlush = 0;
    startWindow(FIRST_CHECK, -1, 0);
  }

  private void startWindow(long rows, int lastGroup, int groups) {
    nextCheck = rows;
    lastGroupAtCheck = lastGroup;
    groupsAtCheck = groups;
    rowsSinceCheck = 0;
    hitsOnOldGroups = 0;
  }
}
