package io.faro.shuffle.write;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/** One writer's pages, handed out in slices and freed all together. */
final class Arena {
  /** Whose memory the pages are. It follows what Spark's writer would use for the same shuffle. */
  enum Funding {
    /**
     * Spark's bypass writer takes no execution memory, but has buffers for each partition. So
     * staging buffers are always given. Encoded frames come from the executor's allowance, and then
     * from execution memory that lies idle.
     */
    BYPASS,

    /**
     * A combiner has the task's execution memory. Its records come by partition, so full pages can
     * go straight to the data file.
     */
    LEAST,

    /** Pages are always given, and the writer has Spark cover them after each record. */
    EXECUTION_MEMORY
  }

  /** What a writer gets when the allowance is used up, and so the least size of a spill. */
  static final int LEAST_BYTES = 8 * PagePool.PAGE_BYTES;

  /** Pages of which only the last has room. */
  private static final class Lane {
    final List<byte[]> pages = new ArrayList<>();
    byte[] page = new byte[0];
    int borrowed;
    int top;
  }

  private final PagePool pool;
  private final Funding funding;
  private final Lane spillable = new Lane();
  private final Lane alwaysGiven = new Lane();
  private Lane current = spillable;
  private final LongSupplier credit;
  private boolean leastOnly;

  /** {@code credit} is the execution memory that the writer may hold at present. */
  Arena(PagePool pool, Funding funding, LongSupplier credit) {
    this.credit = credit;
    this.pool = pool;
    this.funding = funding;
    leastOnly = funding == Funding.LEAST;
  }

  /** Whether staging buffers have pages of their own, which {@link #clearFrames} leaves. */
  boolean keepsStaging() {
    return funding == Funding.BYPASS;
  }

  /** Makes {@code bytes} free at {@link #top} of {@link #page}. False if it is time to spill. */
  boolean ensure(int bytes, boolean forStaging) {
    boolean exempt = forStaging && keepsStaging();
    current = exempt ? alwaysGiven : spillable;
    if (current.page.length - current.top >= bytes) {
      return true;
    }
    boolean borrows = funding == Funding.EXECUTION_MEMORY;
    if (!borrows && (exempt || !isAboveLeast())) {
      pool.reserve();
    } else if (!borrows && (leastOnly || !pool.tryReserve())) {
      if (leastOnly || borrowedBytes() >= credit.getAsLong() || pool.isHeapCrowded()) {
        return false;
      }
      borrows = true;
    }
    try {
      current.page = pool.take();
    } catch (OutOfMemoryError e) {
      pool.giveBack(List.of(), borrows ? 0 : 1);
      throw e;
    }
    current.borrowed += borrows ? 1 : 0;
    current.pages.add(current.page);
    current.top = 0;
    return true;
  }

  boolean isAboveLeast() {
    return (long) spillable.pages.size() * PagePool.PAGE_BYTES >= LEAST_BYTES;
  }

  /** From now on it takes no more than the least from the allowance. */
  void takeLeastOnly() {
    leastOnly = true;
  }

  byte[] page() {
    return current.page;
  }

  int top() {
    return current.top;
  }

  void advance(int bytes) {
    current.top += bytes;
  }

  long sizeBytes() {
    return (long) (spillable.pages.size() + alwaysGiven.pages.size()) * PagePool.PAGE_BYTES;
  }

  /** The pages that execution memory must cover. */
  long borrowedBytes() {
    return (long) spillable.borrowed * PagePool.PAGE_BYTES;
  }

  void clearFrames() {
    clear(spillable);
  }

  void clear() {
    clear(spillable);
    clear(alwaysGiven);
  }

  private void clear(Lane lane) {
    pool.giveBack(lane.pages, lane.pages.size() - lane.borrowed);
    lane.borrowed = 0;
    lane.pages.clear();
    lane.page = new byte[0];
    lane.top = 0;
  }
}
