package io.faro.shuffle.memory;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * How much heap some {@link Records} take. Spark's SizeEstimator measures samples of them, and this
 * class decides which and when. Only the thread that inserts the records calls it.
 *
 * <p>An even sample would miss a few huge records or hot keys. So each entry has a weight, which is
 * what the thread allocated while it was fed, and entries are sampled in groups of like weight.
 * Every measurement starts afresh, so records may also shrink.
 */
final class SizeEstimate {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  /** Reading the thread's allocation has a cost, so it is read once for so many small records. */
  private static final int MAX_BATCH = 16;

  /** At first, and after a batch of this size, it is read for each of {@link #SINGLES} records. */
  private static final int LARGE_BATCH_BYTES = 32 << 10;

  private static final int SINGLES = 256;
  private static final int BYTES_PER_WEIGHT = 256;

  private static final int SAMPLES_PER_GROUP = 24;

  /** A sample that gives a doubtful result grows by this factor, at most twice. */
  private static final int SAMPLE_GROWTH = 16;

  /** Spark's estimator walks the whole of an array up to this length, and samples longer ones. */
  private static final int WALKED_ELEMENTS = 400;

  /** Up to here, records are not charged with objects that were on the heap before them. */
  private static final int LEAST_RECORDS = 32;

  /** Measuring walks a large shared object several times, so it is then done less often. */
  private static final int LARGE_SHARED_BYTES = 1 << 20;

  private final Records<?, ?, ?> records;
  private final boolean allocatedHere;
  private final int[] batch = new int[MAX_BATCH];
  private final EntryWeights weights = new EntryWeights();
  private int batchSize;
  private long singlesUntil = SINGLES;
  private int entriesBeforeBatch;
  private boolean sharesObjects;
  private long lastReading = threadAllocatedBytes();
  private long updates;
  private long allocated;
  private long updatesWhenMeasured = 1;
  private long allocatedWhenMeasured = 1;
  private long ownBytes;
  private long sharedBytes;

  /** What the first record reaches but was on the heap before it. No spill would free that. */
  private long presentBytes;

  /** The size of an entry, as a larger sample has last confirmed it. */
  private long confirmedEntryBytes;

  private long bytes;

  /** With {@code allocatedHere} this thread makes every record, as a reader does. */
  SizeEstimate(Records<?, ?, ?> records, boolean allocatedHere) {
    this.records = records;
    this.allocatedHere = allocatedHere;
  }

  /** Negative where the JVM does not count. Then only the number of records guides the samples. */
  private static long threadAllocatedBytes() {
    return THREADS.isThreadAllocatedMemorySupported()
        ? THREADS.getCurrentThreadAllocatedBytes()
        : -1;
  }

  long bytes() {
    return bytes;
  }

  long updates() {
    return updates;
  }

  /** Call it after each insertion. Near and above {@code allowedBytes} it measures more often. */
  void noteUpdate(int entry, long allowedBytes) {
    updates++;
    batch[batchSize++] = entry;
    if (batchSize == MAX_BATCH || updates <= singlesUntil) {
      endBatch(allowedBytes);
    }
  }

  private void endBatch(long allowedBytes) {
    long reading = threadAllocatedBytes();
    long batchBytes = Math.max(0, reading - lastReading);
    lastReading = reading;
    allocated += batchBytes;
    if (updates == 1) {
      presentBytes = Math.max(0, measure(List.of(0), 0, 1) - batchBytes);
      lastReading = threadAllocatedBytes();
    }
    addWeights(batchBytes);
    batchSize = 0;
    entriesBeforeBatch = records.size();
    if (batchBytes > LARGE_BATCH_BYTES) {
      singlesUntil = updates + SINGLES;
    }

    double moreUpdates = (double) updates / updatesWhenMeasured;
    double growth = Math.max(moreUpdates, (double) allocated / allocatedWhenMeasured);
    double step = sharedBytes + presentBytes > LARGE_SHARED_BYTES ? 1.5 : 1.1;
    long overhead = records.overheadBytes() + weights.heapBytes();
    boolean bounded = reading >= 0 && (allocatedHere || updates < LEAST_RECORDS);
    // Records that this thread makes cannot have grown by more than it has allocated.
    boolean mayExceed =
        overhead + sharedBytes + ownBytes + allocated - allocatedWhenMeasured > allowedBytes;
    if (mayExceed ? growth >= step : !bounded && moreUpdates >= Math.max(step, 1.25)) {
      measure();
      growth = 1;
      lastReading = threadAllocatedBytes();
    }
    long held = sharedBytes + (long) (ownBytes * Math.min(growth, step));
    bytes = overhead + (bounded ? Math.min(held, allocated) : held);
  }

  private void addWeights(long batchBytes) {

    boolean uneven = batchSize > 1 && batchBytes > LARGE_BATCH_BYTES;
    for (int i = 0; i < batchSize; i++) {
      int entry = batch[i];
      long share = batchBytes / batchSize;
      if (uneven && entry >= entriesBeforeBatch && !sharesObjects) {
        // It finds the large one among new entries. Older ones may be far too large to walk here.
        long size = measure(List.of(entry), 0, 1);
        sharesObjects = size > 2 * batchBytes;
        share = sharesObjects ? share : size;
        lastReading = threadAllocatedBytes();
      }
      weights.add(entry, Math.max(1, share / BYTES_PER_WEIGHT));
    }
  }

  /**
   * A small sample cannot tell that an object is shared if few records reach it, or if there are
   * many such objects. So a result far above the thread's allocation is confirmed with a larger
   * one.
   */
  private void measure() {
    int samples = SAMPLES_PER_GROUP;
    measureSamples(samples);
    for (int step = 0; step < 2 && samples < records.size() && isDoubtful(); step++) {
      long before = ownBytes;
      samples *= SAMPLE_GROWTH;
      measureSamples(samples);
      if (ownBytes > before / 4 * 3 && records.size() > 2 * samples) {
        confirmedEntryBytes = ownBytes / records.size();
        break;
      }
    }
    updatesWhenMeasured = updates;
    allocatedWhenMeasured = Math.max(1, allocated);
  }

  private boolean isDoubtful() {
    return ownBytes > 2 * Math.max(allocated, confirmedEntryBytes * records.size());
  }

  private void measureSamples(int perGroup) {

    List<Integer> complete = new ArrayList<>();
    long sampledOwn = 0;
    long shared = 0;
    for (int group = 0; group < EntryWeights.GROUPS; group++) {
      List<Integer> sample = weights.sample(group, perGroup);
      if (sample.size() == weights.groupSize(group)) {
        complete.addAll(sample);
      } else {
        // What both halves reach is shared, and must not be scaled up with the rest.
        long whole = measure(sample, 0, 1);
        long inBoth =
            Math.min(whole, Math.max(0, measure(sample, 0, 2) + measure(sample, 1, 2) - whole));
        sampledOwn += (whole - inBoth) * weights.groupSize(group) / sample.size();
        shared = Math.max(shared, inBoth);
      }
    }
    long exact = measure(complete, 0, 1);
    long own = sampledOwn + (exact >= shared ? exact - shared : exact);
    sharedBytes = Math.max(0, shared - presentBytes);
    ownBytes = Math.max(0, own - Math.max(0, presentBytes - shared));
  }

  /** The keys and values of every {@code stride}th of these entries. */
  private long measure(List<Integer> entries, int first, int stride) {
    int count = (entries.size() - first + stride - 1) / stride;
    int arrays = (2 * count + WALKED_ELEMENTS - 1) / WALKED_ELEMENTS;
    int length = Math.min(2 * count, WALKED_ELEMENTS);
    @Nullable Object[][] objects = new Object[arrays][length];
    long emptyBytes = SizeEstimator.estimate(objects);
    for (int i = 0; i < count; i++) {
      Tuple2<?, ?> record = records.get(entries.get(first + i * stride));
      objects[2 * i / length][2 * i % length] = record._1();
      objects[2 * i / length][2 * i % length + 1] = record._2();
    }
    return SizeEstimator.estimate(objects) - emptyBytes;
  }
}
