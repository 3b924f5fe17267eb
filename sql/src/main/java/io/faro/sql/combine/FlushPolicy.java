package io.faro.sql.combine;

/**
 * Decides whether a table grows, starts again, or passes rows through. It sees only the keys'
 * hashes, and neither memory nor a clock. So a task that runs again on the same input gives the
 * same rows, which Spark may check.
 */
final class FlushPolicy {
  /**
   * A table of twice this many rows fits the CPU's cache. It is judged each time that it has
   * doubled.
   */
  private static final int FIRST_CHECK = 1 << 14;

  /** A table grows while all keys together would give no more rows than this. */
  private static final int MOST_ROWS = 1 << 22;

  /** A small table that leaves more of its rows costs more than it saves. */
  private static final double MOST_LEFT = 0.8;

  private static final int PASSED_BETWEEN_CHECKS = 1 << 15;

  private final int rowsOfAGroup;
  private KeySample sample = new KeySample();
  private boolean passes;
  private boolean willPass;
  private long nextCheck = FIRST_CHECK;

  // Since the table was last empty.
  private int firstWindow = 1;
  private long rows;
  private long keys;

  // Since the last check.
  private int window = 1;
  private long windowRows;
  private long windowKeys;
  private long keysBeforeWindow;
  private long keysFoundInTable;
  private long keysSeenBefore;

  FlushPolicy(int rowsOfAGroup) {
    this.rowsOfAGroup = rowsOfAGroup;
  }

  boolean passesThrough() {
    return passes;
  }

  /** After the table has taken rows with these hashes. */
  boolean wantsFlush(int[] hashes, int count) {
    see(hashes, count);
    if (passes) {
      if (windowRows >= PASSED_BETWEEN_CHECKS) {
        willPass = !keysComeAgain() && leaves(windowKeys, windowRows);
        startAfresh();
      }
      return true;
    }
    long held = keys * rowsOfAGroup;
    if (held < nextCheck) {
      return false;
    }
    // Keys that only come in runs need no large table. If n keys come at random, each is one of g
    // old ones with the chance g / n.
    if (held < MOST_ROWS
        && (keysComeAgain()
            || keysFoundInTable * MOST_ROWS >= windowKeys * keysBeforeWindow * rowsOfAGroup)) {
      nextCheck = Math.min(MOST_ROWS, 2 * held);
      startWindow();
      return false;
    }
    willPass = leaves(keys, rows);
    return true;
  }

  private void see(int[] hashes, int count) {
    rows += count;
    windowRows += count;
    for (int i = 0; i < count; i++) {
      if (sample.has(hashes[i])) {
        int weight = sample.weight();
        int before = sample.see(hashes[i], window);
        if (before != window) {
          windowKeys += weight;
          keys += before < firstWindow ? weight : 0;
          keysFoundInTable += before < firstWindow ? 0 : weight;
          keysSeenBefore += before == KeySample.NEVER ? 0 : weight;
        }
      }
    }
  }

  /** As they do in a cycle, which may be longer than any table so far. */
  private boolean keysComeAgain() {
    return 2 * keysSeenBefore > windowKeys && sample.keys() * rowsOfAGroup <= MOST_ROWS;
  }

  private boolean leaves(long groups, long ofRows) {
    return (double) (groups * rowsOfAGroup) > MOST_LEFT * (double) ofRows;
  }

  /** The table's rows are being handed on. */
  void flushed() {
    if (!(passes && willPass)) {
      startAfresh();
    }
    passes = willPass;
  }

  private void startAfresh() {
    if (sample.keys() > MOST_ROWS) {
      sample = new KeySample();
    }
    nextCheck = FIRST_CHECK;
    rows = 0;
    keys = 0;
    startWindow();
    firstWindow = window;
  }

  private void startWindow() {
    window++;
    windowRows = 0;
    windowKeys = 0;
    keysBeforeWindow = keys;
    keysFoundInTable = 0;
    keysSeenBefore = 0;
  }
}
