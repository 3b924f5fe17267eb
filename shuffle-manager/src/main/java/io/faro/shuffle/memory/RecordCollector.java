package io.faro.shuffle.memory;

import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.SpillSettings;
import io.faro.spark.memory.MemoryGrant;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;

/**
 * Collects records on the heap under a {@link MemoryGrant}, for the sorter and for both combiners.
 * The records move out when Spark refuses more memory, when it asks for memory back, and at a
 * forced-spill threshold.
 */
public final class RecordCollector<K, V, C, R extends Records<K, V, C>> implements AutoCloseable {
  /** Takes all records off the heap. It may be called on any thread of the task. */
  public interface Overflow<R> {
    void take(R records) throws IOException;
  }

  /** So that no array that holds them outgrows an int. */
  private static final int MAX_ENTRIES = 1 << 27;

  /** Taking the lock for each record keeps the CPU from overlapping the table's cache misses. */
  private static final int MAX_PENDING = 64;

  private final TaskContext context;
  private final SpillSettings limits;
  private final Supplier<R> factory;
  private final boolean allocatedHere;
  private final MemoryGrant grant;
  private R records;
  private @Nullable SizeEstimate estimate;
  private long heldBytes;
  private long peakBytes;
  private boolean hasSpilled;
  private boolean closed;

  /** With {@code allocatedHere} the collecting thread deserialises the records itself. */
  public RecordCollector(
      TaskContext context, SpillSettings limits, Supplier<R> factory, boolean allocatedHere) {
    this.context = context;
    this.limits = limits;
    this.factory = factory;
    this.allocatedHere = allocatedHere;
    grant = new MemoryGrant(context.taskMemoryManager(), limits.freeBytes());
    records = factory.get();
  }

  /** Takes all of the input. What is left on the heap is then drained or served. */
  public void collect(
      scala.collection.Iterator<? extends Product2<K, V>> input, Overflow<R> overflow)
      throws IOException {
    grant.spillWith(
        () -> {
          if (records.size() > 0) {
            hasSpilled = true;
            overflow.take(records);
            context.taskMetrics().incMemoryBytesSpilled(heldBytes);
          }
          clear();
        });
    estimate();
    List<Product2<K, V>> pending = new ArrayList<>();
    boolean batching = true;
    while (input.hasNext()) {
      Product2<K, V> record = input.next();
      pending.add(record);
      // Among records of other kinds, waiting ones would be blamed for what those allocate.
      batching = batching && canWait(record);
      if (!batching || pending.size() == MAX_PENDING) {
        insertAll(pending);
      }
    }
    insertAll(pending);
  }

  /** Such a record is tiny, and its producer cannot change it afterwards. */
  private static boolean canWait(Product2<?, ?> record) {
    return record instanceof Tuple2 && isBoxedNumber(record._1()) && isBoxedNumber(record._2());
  }

  private static boolean isBoxedNumber(Object object) {
    return object instanceof Long || object instanceof Integer || object instanceof Double;
  }

  private void insertAll(List<Product2<K, V>> pending) throws IOException {
    for (int next = 0; next < pending.size(); ) {
      long bytes;
      boolean forced;
      synchronized (grant) {
        checkUsable();
        SizeEstimate size = estimate != null ? estimate : estimate();
        long allowed = Math.min(grant.allowedBytes(), limits.maxBytes());
        do {
          size.noteUpdate(records.insert(pending.get(next++)), allowed);
          bytes = size.bytes();
          forced =
              bytes > limits.maxBytes()
                  || size.updates() >= limits.maxRecords()
                  || records.size() == MAX_ENTRIES;
        } while (next < pending.size() && !forced && bytes <= allowed);
        heldBytes = bytes;
      }
      if (forced || !grant.covers(bytes)) {
        grant.spillNow();
        estimate();
      }
    }
    pending.clear();
  }

  /** It follows the inserting thread's allocation, so that thread starts it before a record. */
  private SizeEstimate estimate() {
    synchronized (grant) {
      if (estimate == null) {
        estimate = new SizeEstimate(records, allocatedHere);
      }
      return estimate;
    }
  }

  private void checkUsable() throws IOException {
    grant.checkIntact();
    if (closed) {
      throw new IOException("The task that collects these records has ended");
    }
  }

  /** Gives what is on the heap to its last user, which does not count as a spill. */
  public void drain(Overflow<R> user) throws IOException {
    synchronized (grant) {
      checkUsable();
      user.take(records);
      clear();
    }
  }

  /**
   * Lets {@code prepare} order what is on the heap, and hands that out. If Spark asks for memory
   * meanwhile, the rest moves to one of the files.
   */
  public Iterator<Tuple2<K, C>> serve(Overflow<R> prepare, SpillFiles files) throws IOException {
    synchronized (grant) {
      checkUsable();

      prepare.take(records);
      Served served = new Served(files);
      grant.spillWith(served::spillRest);
      return served;
    }
  }

  /** Serves the records if none has moved out. Otherwise the rest follows, and this is null. */
  public @Nullable Iterator<Tuple2<K, C>> serveUnlessSpilled(SpillFiles files) throws IOException {
    synchronized (grant) {
      if (!hasSpilled) {
        return serve(unordered -> {}, files);
      }
      grant.spillNow();
      return null;
    }
  }

  private void clear() {
    peakBytes = Math.max(peakBytes, heldBytes);
    heldBytes = 0;
    records = factory.get();
    estimate = null;
    grant.release();
  }

  @Override
  public void close() {
    synchronized (grant) {
      if (!closed) {
        closed = true;
        clear();
        grant.close();
        context.taskMetrics().incPeakExecutionMemory(peakBytes);
      }
    }
  }

  private final class Served implements Iterator<Tuple2<K, C>> {
    private final SpillFiles files;
    private final int count = records.size();
    private @Nullable Iterator<Tuple2<K, C>> spilled;
    private int next;

    Served(SpillFiles files) {
      this.files = files;
    }

    void spillRest() throws IOException {
      if (spilled == null && next < count) {
        files.countSpill();
        spilled = files.write(IntStream.range(next, count).mapToObj(records::get).iterator());
        context.taskMetrics().incMemoryBytesSpilled(heldBytes);
      }
      clear();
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
      synchronized (grant) {
        try {
          checkUsable();
        } catch (IOException e) {
          throw SparkInternals.raise(e);
        }
        Tuple2<K, C> record = spilled == null ? records.get(next) : spilled.next();
        if (++next == count) {
          clear();
        }
        return record;
      }
    }
  }
}
