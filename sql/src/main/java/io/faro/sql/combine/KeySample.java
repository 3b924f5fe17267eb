package io.faro.sql.combine;

/**
 * Remembers, for an even sample of a task's keys, in which window of rows each was last seen. The
 * sample thins out as it grows.
 */
final class KeySample {
  static final int NEVER = 0;

  private static final int FIRST_SHIFT = 4;
  private static final int FIRST_SLOTS = 64;
  private static final int MOST_SLOTS = 1 << 15;

  /** Each has a hash above its window, or 0. At most half are in use. */
  private long[] slots = new long[FIRST_SLOTS];

  private int size;
  private int shift = FIRST_SHIFT;

  boolean has(int hash) {
    // The highest bit is always set.
    return (hash << 1) >>> -shift == 0;
  }

  /** For how many keys each sampled one stands. */
  int weight() {
    return 1 << shift;
  }

  /** About how many keys there have been. */
  long keys() {
    return (long) size << shift;
  }

  /** Returns the window in which a sampled key was seen before, or {@link #NEVER}. */
  int see(int hash, int window) {
    int place = placeOf(hash);
    int before = (int) slots[place];
    slots[place] = (long) hash << Integer.SIZE | window;
    if (before == NEVER && 2 * ++size > slots.length) {
      makeRoom();
    }
    return before;
  }

  private int placeOf(int hash) {
    int place = hash & (slots.length - 1);
    while (slots[place] != 0 && (int) (slots[place] >>> Integer.SIZE) != hash) {
      place = (place + 1) & (slots.length - 1);
    }
    return place;
  }

  private void makeRoom() {
    long[] old = slots;
    slots = new long[Math.min(MOST_SLOTS, 2 * old.length)];
    shift += slots.length == old.length ? 1 : 0;
    size = 0;
    for (long slot : old) {
      int hash = (int) (slot >>> Integer.SIZE);
      if (slot != 0 && has(hash)) {
        slots[placeOf(hash)] = slot;
        size++;
      }
    }
  }
}
