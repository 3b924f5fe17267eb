package io.faro.shuffle.write;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.List;

/**
 * An executor's heap pages for writers, and the allowance for those that Spark does not account
 * for. The collector may take all idle pages when memory is short. Thread-safe, and never waits.
 */
final class PagePool {
  /** With its header a page is just under 256 KiB, so G1 never counts it as humongous. */
  static final int PAGE_BYTES = (256 << 10) - 64;

  /** Only the pools of long-lived objects have such a threshold. */
  private final List<MemoryPoolMXBean> oldGeneration =
      ManagementFactory.getMemoryPoolMXBeans().stream()
          .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported())
          .toList();

  private final long maxPages;
  private long reservedPages;
  private SoftReference<ArrayDeque<byte[]>> idle = new SoftReference<>(null);

  PagePool(long allowanceBytes) {
    maxPages = allowanceBytes / PAGE_BYTES;
  }

  /** Counts a page that a writer cannot do without, even if that overdraws the allowance. */
  synchronized void reserve() {
    reservedPages++;
  }

  /** Counts a page that would only save a spill, if the allowance and the heap have room. */
  synchronized boolean tryReserve() {
    boolean room = reservedPages < maxPages && !isHeapCrowded();
    reservedPages += room ? 1 : 0;
    return room;
  }

  boolean isHeapCrowded() {
    for (MemoryPoolMXBean pool : oldGeneration) {
      MemoryUsage usage = pool.getUsage();
      if (usage.getMax() > 0 && usage.getUsed() > usage.getMax() / 4 * 3) {
        return true;
      }
    }
    return false;
  }

  synchronized long reservedPages() {
    return reservedPages;
  }

  /** A page with any content. */
  byte[] take() {
    byte[] page;
    synchronized (this) {
      ArrayDeque<byte[]> pages = idle.get();
      page = pages == null ? null : pages.pollLast();
    }
    return page != null ? page : new byte[PAGE_BYTES];
  }

  /** {@code reserved} of these pages were counted against the allowance. */
  synchronized void giveBack(List<byte[]> returned, int reserved) {
    reservedPages -= reserved;
    ArrayDeque<byte[]> pages = idle.get();
    if (pages == null) {
      pages = new ArrayDeque<>();
      idle = new SoftReference<>(pages);
    }
    // Last in, first out: the first page of one task is the first of the next.
    long room = maxPages - reservedPages - pages.size();
    for (int i = (int) Math.min(returned.size(), room) - 1; i >= 0; i--) {
      pages.add(returned.get(i));
    }
  }
}
