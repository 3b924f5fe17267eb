package io.faro.shuffle.heap;

import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The task memory that covers some records. While they are being collected their holder decides
 * what to do about a refusal. While they are being read, the rest moves to disk if another consumer
 * needs the room.
 */
public final class HeapGrant extends MemoryConsumer {
  /**
   * As with Spark's own collections, a task gets this much without asking, so that it always
   * advances.
   */
  private static final long FREE_BYTES = 5 << 20;

  private final TaskContext context;
  private long allowedBytes = FREE_BYTES;
  private long heldBytes;
  private long peakBytes;
  private @Nullable Served<?, ?> served;

  public HeapGrant(TaskContext context) {
    super(context.taskMemoryManager(), MemoryMode.ON_HEAP);
    this.context = context;
    context.addTaskCompletionListener(
        (TaskCompletionListener)
            ignored -> {
              release();
              context.taskMetrics().incPeakExecutionMemory(peakBytes);
            });
  }

  /** Whether Spark lets the records take this much in all. */
  public boolean covers(long bytes) {
    heldBytes = bytes;
    if (bytes > allowedBytes) {
      allowedBytes += acquireMemory(bytes + bytes / 4 - allowedBytes);
    }
    return bytes <= allowedBytes;
  }

  /** Gives all memory back, and returns how much that was. */
  public synchronized long release() {
    peakBytes = Math.max(peakBytes, heldBytes);
    heldBytes = 0;
    allowedBytes = FREE_BYTES;
    served = null;
    long freed = getUsed();
    freeMemory(freed);
    return freed;
  }

  /** Moves records to disk. The caller then drops them, and calls {@link #release}. */
  public <K, C> Iterator<Tuple2<K, C>> moveToDisk(List<Tuple2<K, C>> records, SpillFiles files)
      throws IOException {
    context.taskMetrics().incMemoryBytesSpilled(heldBytes);
    return files.write(records);
  }

  /**
   * Hands the records out, and releases their memory after the last. The caller keeps no reference
   * to them.
   */
  public synchronized <K, C> Iterator<Tuple2<K, C>> serve(
      List<Tuple2<K, C>> records, SpillFiles files) {
    Served<K, C> iterator = new Served<>(records, files);
    served = iterator;
    return iterator;
  }

  @Override
  public synchronized long spill(long size, MemoryConsumer trigger) throws IOException {
    if (served == null || getUsed() == 0) {
      return 0;
    }
    served.spillRest();
    return release();
  }

  private final class Served<K, C> implements Iterator<Tuple2<K, C>> {
    private final SpillFiles files;
    private final int count;
    private List<Tuple2<K, C>> records;
    private @Nullable Iterator<Tuple2<K, C>> spilled;
    private int next;

    Served(List<Tuple2<K, C>> records, SpillFiles files) {
      this.records = records;
      this.files = files;
      count = records.size();
    }

    void spillRest() throws IOException {
      spilled = moveToDisk(records.subList(next, count), files);
      records = List.of();
    }

    @Override
    public boolean hasNext() {
      return next < count;
    }

    @Override
    public Tuple2<K, C> next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      synchronized (HeapGrant.this) {
        Tuple2<K, C> record = spilled == null ? records.get(next) : spilled.next();
        if (++next == count) {
          records = List.of();
          release();
        }
        return record;
      }
    }
  }
}
