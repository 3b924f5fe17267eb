package io.faro.shuffle.write;

import java.util.ArrayList;
import java.util.List;

/** One writer's pages, handed out in slices and freed all together. */
final class Arena {
  /** Whose memory the pages are. It follows what Spark's writer would use for the same shuffle. */
  enum Funding {
    /**
     * Spark's bypass writer takes no execution memory, but has buffers for each partition. So
     * staging buffers are always given, and encoded frames come from the executor's allowance.
     */
    BYPASS,

    /** A combiner has the task's execution memory, so all pages come from the allowance. */
    ALLOWANCE,

    /** Pages are always given, and the writer has Spark cover them after each record. */
    EXECUTION_MEMORY
  }

  /** What a writer gets when the allowance is used up, and so the least size of a spill. */
  static final int LEAST_BYTES = 8 * PagePool.PAGE_BYTES;

  private final PagePool pool;
  private final Funding funding;
  private final List<byte[]> pages = new ArrayList<>();
  private byte[] page = new byte[0];
  private int top;
  private long exemptBytes;
  private boolean leastOnly;

  Arena(PagePool pool, Funding funding) {
    this.pool = pool;
    this.funding = funding;
  }

  /** Makes {@code bytes} free at {@link #top} of {@link #page}. False if it is time to spill. */
  boolean ensure(int bytes, boolean forStaging) {
    boolean exempt = forStaging && funding == Funding.BYPASS;
    exemptBytes += exempt ? bytes : 0;
    if (page.length - top >= bytes) {
      return true;
    }
    if (funding != Funding.EXECUTION_MEMORY) {
      if (exempt || !isAboveLeast()) {
        pool.reserve();
      } else if (leastOnly || !pool.tryReserve()) {
        return false;
      }
    }
    try {
      page = pool.take();
    } catch (OutOfMemoryError e) {
      pool.giveBack(List.of(), funding == Funding.EXECUTION_MEMORY ? 0 : 1);
      throw e;
    }
    pages.add(page);
    top = 0;
    return true;
  }

  boolean isAboveLeast() {
    return sizeBytes() >= LEAST_BYTES + exemptBytes;
  }

  /** From now on it takes no more than the least from the allowance. */
  void takeLeastOnly() {
    leastOnly = true;
  }

  byte[] page() {
    return page;
  }

  int top() {
    return top;
  }

  void advance(int bytes) {
    top += bytes;
  }

  long sizeBytes() {
    return (long) pages.size() * PagePool.PAGE_BYTES;
  }

  void clear() {
    pool.giveBack(pages, funding == Funding.EXECUTION_MEMORY ? 0 : pages.size());
    pages.clear();
    page = new byte[0];
    top = 0;
    exemptBytes = 0;
  }
}
