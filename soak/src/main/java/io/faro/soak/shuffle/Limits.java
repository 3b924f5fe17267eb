package io.faro.soak.shuffle;

import io.faro.soak.shuffle.job.Environment;

/** What each executor may use. Both sides run a job under the same limits. */
record Limits(int heapMb, int offHeapMb, int descriptors) {
  /** Spark refuses to start with less than 450 MB. */
  private static final int LEAST_HEAP_MB = 512;

  /** Spark's least overhead, which is its default for heaps of up to 3840 MB. */
  private static final int OVERHEAD_MB = 384;

  static Limits tightest(Environment environment) {
    return new Limits(LEAST_HEAP_MB, environment.offHeapMb(), environment.descriptors());
  }

  /** The RSS above which YARN would kill the executor. */
  int containerMb() {
    return heapMb + OVERHEAD_MB + offHeapMb;
  }

  Limits raisedAfter(String failure) {
    return failure.contains(Attempt.NO_DESCRIPTORS)
        ? new Limits(heapMb, offHeapMb, 2 * descriptors)
        : new Limits(heapMb + heapMb / 4, offHeapMb, descriptors);
  }

  @Override
  public String toString() {
    return heapMb + " MB of heap and " + descriptors + " descriptors";
  }
}
