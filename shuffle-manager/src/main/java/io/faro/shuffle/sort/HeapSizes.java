package io.faro.shuffle.sort;

import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;

/** Estimates what objects take on the heap: common types by their length, others by sampling. */
final class HeapSizes {
  private static final int ALWAYS_SAMPLED = 16;
  private static final int SAMPLE_EVERY = 61;

  private long seen;
  private long samples;
  private long sampledBytes;

  long of(@Nullable Object object) {
    if (object == null) {
      return 0;
    } else if (object instanceof byte[] bytes) {
      return 24L + bytes.length;
    } else if (object instanceof String text) {
      return 48 + 2L * text.length();
    } else if (object instanceof Long || object instanceof Integer || object instanceof Double) {
      return 24;
    } else if (++seen > ALWAYS_SAMPLED && seen % SAMPLE_EVERY != 0) {
      return sampledBytes / samples;
    }
    long size = SizeEstimator.estimate(object);
    // Recent samples count for more, so that the estimate follows records that grow.
    if (++samples > 2 * ALWAYS_SAMPLED) {
      sampledBytes = sampledBytes / (samples - 1) * ALWAYS_SAMPLED;
      samples = ALWAYS_SAMPLED + 1;
    }
    sampledBytes += size;
    return size;
  }
}
