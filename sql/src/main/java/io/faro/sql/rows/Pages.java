package io.faro.sql.rows;

import java.util.Arrays;

/**
 * Words on the heap, in arrays too small to trouble the garbage collector. Addresses rise, and all
 * are freed together.
 */
public final class Pages {
  /** Well within what addresses can reach. */
  public static final long MOST_BYTES = 4L << 30;

  /** So many rows are worth a {@link #fetch}, and then still in the cache. */
  public static final int FETCHED_AHEAD = 128;

  private static final int OFFSET_BITS = 15;
  private static final int PAGE_WORDS = (1 << OFFSET_BITS) - 4;
  private static final int FIRST_WORDS = 256;

  private long[][] pages = {new long[FIRST_WORDS]};
  private int last;
  private int used;
  private long bytes;

  @SuppressWarnings("UnusedVariable") // It keeps the compiler from dropping the reads.
  private long fetched;

  public long[] page(int address) {
    return pages[address >>> OFFSET_BITS];
  }

  public static int offset(int address) {
    return address & ((1 << OFFSET_BITS) - 1);
  }

  /**
   * Reads the first and the last word of each of some rows. No read waits for another, so their
   * cache misses overlap, where work on one row after another would wait for each.
   */
  public void fetch(int[] rows, int from, int to) {
    long sum = 0;
    for (int i = from; i < to; i++) {
      long[] page = page(rows[i]);
      int before = offset(rows[i]) - 1;
      sum += page[before + (int) page[before]];
    }
    fetched = sum;
  }

  public long bytes() {
    return bytes;
  }

  /** The words are zeros. */
  public int allocate(int words) {
    if (used + words > pages[last].length || used >= PAGE_WORDS) {
      addPage(words);
    }
    used += words;
    return last << OFFSET_BITS | (used - words);
  }

  private void addPage(int words) {
    int length = Math.max(words, (int) Math.min(PAGE_WORDS, 4L * pages[last].length));
    if (++last == pages.length) {
      pages = Arrays.copyOf(pages, 2 * last);
    }
    pages[last] = new long[length];
    bytes += (long) Long.BYTES * length;
    used = 0;
  }

  /**
   * Stores a row or a value, with its length before it as in a {@link RowBlock}.
   *
   * @param unused the address of an earlier copy, which is overwritten if it has room, or 0
   */
  public int copy(long[] from, int at, int words, int unused) {
    int room = unused == 0 ? -1 : (int) (page(unused)[offset(unused) - 1] >>> Integer.SIZE);
    int address = unused;
    if (room < words) {
      // What grows once may grow again.
      room = unused == 0 ? words : words + words / 2;
      address = allocate(1 + room) + 1;
    }
    long[] page = page(address);
    page[offset(address) - 1] = (long) room << Integer.SIZE | words;
    System.arraycopy(from, at, page, offset(address), words);
    return address;
  }

  /** Keeps one page for the next use. */
  public void clear() {
    if (last > 0) {
      pages = new long[][] {pages[last].length <= PAGE_WORDS ? pages[last] : new long[FIRST_WORDS]};
    }
    Arrays.fill(pages[0], 0, Math.min(used, pages[0].length), 0);
    last = 0;
    used = 0;
    bytes = 0;
  }
}
