package io.faro.spark.memory;

import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * The execution memory of one writer, sorter, combiner or SQL operator: room for objects on the
 * heap, or Spark's pages, on or off it. This is the only class that asks Spark for memory.
 *
 * <p>Spark may ask for it back on any thread of the task, while it holds the task's memory lock. So
 * the holder changes its records only while it is synchronized on the grant, and meanwhile neither
 * asks for memory nor waits for its input.
 */
public final class MemoryGrant extends MemoryConsumer {
  /** Moves what the holder has to disk, and calls {@link #release}. */
  public interface Spiller {
    void spill() throws IOException;
  }

  private final long freeBytes;
  private final AtomicLong grantedBytes = new AtomicLong();
  private final Queue<MemoryBlock> pages = new ConcurrentLinkedQueue<>();
  private @Nullable Spiller spiller;
  private @Nullable Throwable failure;

  /** {@code freeBytes} need no grant, so that a task advances when others hold all memory. */
  public MemoryGrant(TaskMemoryManager memory, long freeBytes) {
    this(memory, MemoryMode.ON_HEAP, freeBytes);
  }

  private MemoryGrant(TaskMemoryManager memory, MemoryMode mode, long freeBytes) {
    super(memory, mode);
    this.freeBytes = freeBytes;
  }

  /** For a holder that calls {@link #addPage}. Its pages lie off the heap if Spark's own do. */
  public static MemoryGrant ofPages(TaskMemoryManager memory) {
    return new MemoryGrant(memory, memory.getTungstenMemoryMode(), 0);
  }

  public synchronized void spillWith(Spiller spiller) {
    this.spiller = spiller;
  }

  public long allowedBytes() {
    return freeBytes + grantedBytes.get();
  }

  /** Whether Spark lets the holder have this much in all. It may wait, as Spark's operators do. */
  public boolean covers(long bytes) {
    long missing = bytes - allowedBytes();
    if (missing <= 0) {
      return true;
    }
    long granted = taskMemoryManager.acquireExecutionMemory(missing + bytes / 4, this);
    grantedBytes.addAndGet(granted);
    return granted >= missing;
  }

  /** False if Spark refuses. The holder gets the page under the lock, which keeps spills out. */
  public boolean addPage(long bytes, Consumer<MemoryBlock> holder) {
    MemoryBlock page = taskMemoryManager.allocatePage(bytes, this);
    if (page == null) {
      return false;
    } else if (page.size() < bytes) {
      taskMemoryManager.freePage(page, this);
      return false;
    }
    synchronized (this) {
      pages.add(page);
      holder.accept(page);
    }
    return true;
  }

  /** Gives everything back, and frees the pages. */
  public void release() {
    for (MemoryBlock page = pages.poll(); page != null; page = pages.poll()) {
      taskMemoryManager.freePage(page, this);
    }
    long bytes = grantedBytes.getAndSet(0);
    if (bytes > 0) {
      taskMemoryManager.releaseExecutionMemory(bytes, this);
    }
  }

  @Override
  public long getUsed() {
    return grantedBytes.get() + pages.stream().mapToLong(MemoryBlock::size).sum();
  }

  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    // A thread that has the lock is in the middle of a record.
    if (trigger == this || Thread.holdsLock(this)) {
      return 0;
    }
    long before = getUsed();
    spillNow();
    return Math.max(0, before - getUsed());
  }

  public synchronized void spillNow() throws IOException {
    checkIntact();
    try {
      if (spiller != null) {
        spiller.spill();
      }
    } catch (Throwable e) {
      failure = e;
      throw e;
    }
  }

  /**
   * The operator that caused a spill may have swallowed its failure. The holder calls this, under
   * the lock, before it uses its records.
   */
  public void checkIntact() throws IOException {
    if (failure != null) {
      throw new IOException("An earlier spill failed: " + failure, failure);
    }
  }

  /** Spark keeps each consumer until its task ends, so this also lets go of the holder. */
  public synchronized void close() {
    spiller = null;
    release();
  }
}
