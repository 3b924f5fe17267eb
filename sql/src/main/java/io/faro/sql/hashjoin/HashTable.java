package io.faro.sql.hashjoin;

/**
 * What one task's hash table would hold.
 *
 * @param keyFitsLong whether Spark may use its table for one integer key
 * @param remembersMatches whether build rows without a partner are part of the result
 */
record HashTable(
    long rows, long rowBytes, long keyBytes, boolean keyFitsLong, boolean remembersMatches) {
  // What Spark's tables take beside the rows.
  private static final long SLOT_BYTES = 16;
  private static final long LINK_BYTES = 8;
  private static final long LENGTHS_BYTES = 16;
  private static final long MATCH_RECORD_BYTES = 32;
  private static final long LEAST_ROWS = 128;
  private static final long LEAST_LONG_TABLE = 4 << 20;

  /** The most memory that it takes at any time, however the bytes are spread over the rows. */
  long peakBytes(long pageBytes) {
    // A table is less than half full, and keeps its old slots while it fills twice as many.
    long slotBytes = SLOT_BYTES * Long.highestOneBit(4 * Math.max(LEAST_ROWS, rows));
    if (keyFitsLong && !remembersMatches) {
      // The rows lie in one array, which is copied when it doubles. The slots are never copied at
      // the same time.
      long entries = rowBytes + LINK_BYTES * rows;
      return LEAST_LONG_TABLE + slotBytes + 2 * entries + Math.max(slotBytes, entries);
    }
    // An entry that does not fit the rest of a page starts another, which wastes less than itself.
    long entries = rowBytes + keyBytes + (LENGTHS_BYTES + LINK_BYTES) * rows;
    return slotBytes * 3 / 2
        + 2 * entries
        + pageBytes
        + (remembersMatches ? MATCH_RECORD_BYTES * rows : 0);
  }
}
