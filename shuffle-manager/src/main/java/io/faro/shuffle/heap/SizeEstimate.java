package io.faro.shuffle.heap;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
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

  /** After a batch of this size, it is read for each of the next {@link #SINGLES} records. */
  private static final int LARGE_BATCH_BYTES = 32 << 10;

  private static final int SINGLES = 256;
  private static final int BYTES_PER_WEIGHT = 256;

  /** The weights in a group differ by a factor of at most 8. */
  private static final int GROUP_BITS = 3;

  private static final int GROUPS = Integer.SIZE / GROUP_BITS + 1;
  private static final int SAMPLES_PER_GROUP = 24;

  /** Up to here, records are not charged with objects that were on the heap before them. */
  private static final int LEAST_RECORDS = 32;

  /** Measuring walks a large shared object several times, so it is then done less often. */
  private static final int LARGE_SHARED_BYTES = 1 << 20;

  private final Records<?, ?, ?> records;
  private final boolean allocatedHere;
  private final int[] batch = new int[MAX_BATCH];
  private final SplittableRandom random = new SplittableRandom(0);
  private int[] weights = new int[64];
  private int batchSize;
  private long singlesUntil = 1;
  private int entriesBeforeBatch;
  private boolean sharesObjects;
  private long lastReading;
  private long updates;
  private long allocated;
  private long updatesWhenMeasured = 1;
  private long allocatedWhenMeasured = 1;
  private long ownBytes;
  private long sharedBytes;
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
    // The first record was made before this estimate began.
    long batchBytes = updates == 1 ? 0 : Math.max(0, reading - lastReading);
    lastReading = reading;
    allocated += batchBytes;
    addWeights(batchBytes);
    batchSize = 0;
    entriesBeforeBatch = records.size();
    if (batchBytes > LARGE_BATCH_BYTES) {
      singlesUntil = updates + SINGLES;
    }

    double moreUpdates = (double) updates / updatesWhenMeasured;
    double growth = Math.max(moreUpdates, (double) allocated / allocatedWhenMeasured);
    double step = sharedBytes > LARGE_SHARED_BYTES ? 1.5 : 1.1;
    long overhead = records.overheadBytes() + (long) Integer.BYTES * weights.length;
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
    if (weights.length < records.size()) {
      weights = Arrays.copyOf(weights, 2 * weights.length);
    }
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
      weights[entry] =
          (int) Math.min(Integer.MAX_VALUE, weights[entry] + Math.max(1, share / BYTES_PER_WEIGHT));
    }
  }

  private void measure() {
    int[] counts = new int[GROUPS];
    List<List<Integer>> samples = drawSamples(counts);
    List<Integer> complete = new ArrayList<>();
    long sampledOwn = 0;
    long shared = 0;
    for (int group = 0; group < GROUPS; group++) {
      List<Integer> sample = samples.get(group);
      if (sample.size() == counts[group]) {
        complete.addAll(sample);
      } else {
        // What both halves reach is shared, and must not be scaled up with the rest.
        long whole = measure(sample, 0, 1);
        long inBoth =
            Math.min(whole, Math.max(0, measure(sample, 0, 2) + measure(sample, 1, 2) - whole));
        sampledOwn += (whole - inBoth) * counts[group] / sample.size();
        shared = Math.max(shared, inBoth);
      }
    }
    long exact = measure(complete, 0, 1);
    sharedBytes = shared;
    ownBytes = sampledOwn + (exact >= shared ? exact - shared : exact);
    updatesWhenMeasured = updates;
    allocatedWhenMeasured = Math.max(1, allocated);
  }

  /** Entries of each group, at random distances so that no pattern hides. It fills the counts. */
  private List<List<Integer>> drawSamples(int[] counts) {
    int size = records.size();
    for (int entry = 0; entry < size; entry++) {
      counts[groupOf(entry)]++;
    }
    List<List<Integer>> samples = new ArrayList<>();
    int[] untilNext = new int[GROUPS];
    for (int group = 0; group < GROUPS; group++) {
      samples.add(new ArrayList<>());
      untilNext[group] = gap(counts[group]);
    }
    for (int entry = 0; entry < size; entry++) {
      int group = groupOf(entry);
      if (untilNext[group]-- == 0) {
        samples.get(group).add(entry);
        untilNext[group] = gap(counts[group]);
      }
    }
    return samples;
  }

  private int gap(int groupSize) {
    int mean = (groupSize - 1) / SAMPLES_PER_GROUP;
    return mean <= 0 ? 0 : random.nextInt(mean / 2, mean + mean / 2 + 2);
  }

  private int groupOf(int entry) {
    return (Integer.SIZE - Integer.numberOfLeadingZeros(weights[entry])) / GROUP_BITS;
  }

  /** The keys and values of every {@code stride}th of these entries. */
  private long measure(List<Integer> entries, int first, int stride) {
    // Pairs, because Spark would sample one array of more than 400 elements.
    List<@Nullable Object[]> pairs = new ArrayList<>();
    for (int i = first; i < entries.size(); i += stride) {
      Tuple2<?, ?> record = records.get(entries.get(i));
      pairs.add(new Object[] {record._1(), record._2()});
    }
    Object[][] empty = new Object[pairs.size()][2];
    return SizeEstimator.estimate(pairs.toArray()) - SizeEstimator.estimate(empty);
  }
}
