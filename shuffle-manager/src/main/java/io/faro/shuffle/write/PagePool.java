package io.faro.shuffle.write;

import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.List;

/** Heap pages between tasks. The collector may take them all when memory is short. Thread-safe. */
final class PagePool {
  /** With its header a page is just under 256 KiB, so G1 never counts it as humongous. */
  static final int PAGE_BYTES = (256 << 10) - 64;

  private final long maxPages;
  private SoftReference<ArrayDeque<byte[]>> idle = new SoftReference<>(null);

  PagePool(long maxBytes) {
    maxPages = maxBytes / PAGE_BYTES;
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

  synchronized void giveBack(List<byte[]> returned) {
    ArrayDeque<byte[]> pages = idle.get();
    if (pages == null) {
      pages = new ArrayDeque<>();
      idle = new SoftReference<>(pages);
    }
    // Last in, first out: the first page of one task is the first of the next.
    for (int i = (int) Math.min(returned.size(), maxPages - pages.size()) - 1; i >= 0; i--) {
      pages.add(returned.get(i));
    }
  }
}
