package io.faro.spark.memory;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.jspecify.annotations.Nullable;

/**
 * The execution memory of one writer, sorter, combiner or SQL operator: room on the heap. This is
 * the only class that asks Spark for memory.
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

  private @Nullable Spiller spiller;
  private @Nullable Throwable failure;

  /** {@code freeBytes} need no grant, so that a task advances when others hold all memory. */
  public MemoryGrant(TaskMemoryManager memory, long freeBytes) {
    super(memory, MemoryMode.ON_HEAP);
    this.freeBytes = freeBytes;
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

  /** The same, from memory that nobody else needs. */
  public boolean coversFromIdle(long bytes, IdleMemory idle) {
    long missing = bytes - allowedBytes();
    return missing <= 0
        || (idle.allows(
                getUsed(), taskMemoryManager.getMemoryConsumptionForThisTask(), missing + bytes / 4)
            && covers(bytes));
  }

  /** Gives everything back. */
  public void release() {
    keepOnly(0);
  }

  /** Gives back what it asked for ahead, once the holder has stopped growing. */
  public void keepOnly(long bytes) {
    long needed = Math.max(0, bytes - freeBytes);
    long surplus = grantedBytes.getAndUpdate(granted -> Math.min(granted, needed)) - needed;
    if (surplus > 0) {
      taskMemoryManager.releaseExecutionMemory(surplus, this);
    }
  }

  @Override
  public long getUsed() {
    return grantedBytes.get();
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
