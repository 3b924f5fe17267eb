package io.faro.shuffle.write;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/** Pooled pages under Spark's memory accounting, handed out in slices and freed all together. */
final class Arena extends MemoryConsumer {
  interface Spiller {
    /** Empties the arena, unless that is not safe now. */
    void spillIfPossible() throws IOException;
  }

  /** These need no grant, so that a writer advances even when other operators hold all memory. */
  private static final int FREE_PAGES = 4;

  private final PagePool pool;
  private final Spiller spiller;
  private final List<byte[]> pages = new ArrayList<>();
  private byte[] page = new byte[0];
  private int top;
  private long peakBytes;

  Arena(TaskMemoryManager memory, PagePool pool, Spiller spiller) {
    super(memory, MemoryMode.ON_HEAP);
    this.pool = pool;
    this.spiller = spiller;
  }

  /** Makes {@code bytes} free at {@link #top} of {@link #page}. False if Spark has no memory. */
  boolean ensure(int bytes) {
    if (page.length - top >= bytes) {
      return true;
    }
    if (pages.size() >= FREE_PAGES) {
      long granted = acquireMemory(PagePool.PAGE_BYTES);
      if (granted < PagePool.PAGE_BYTES) {
        freeMemory(granted);
        return false;
      }
    }
    page = pool.take();
    top = 0;
    pages.add(page);
    peakBytes = Math.max(peakBytes, sizeBytes());
    return true;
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

  long peakBytes() {
    return peakBytes;
  }

  void clear() {
    pool.giveBack(pages);
    pages.clear();
    page = new byte[0];
    top = 0;
    freeMemory(getUsed());
  }

  /** Spark's own writer for few partitions holds no memory, so this one must give way to others. */
  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    long before = getUsed();
    if (trigger != this && before > 0) {
      spiller.spillIfPossible();
    }
    return before - getUsed();
  }
}
