package io.faro.moe.exchange;

/**
 * Processes that share a GPU take turns on it, and each hand-over costs about 250 microseconds. The
 * rank whose work finished last still holds the GPU, so the others give it a head start. That saves
 * hand-overs, and changes nothing but timing.
 */
final class Turns {
  private static final long NOTICEABLE_NANOS = 100_000;

  private final boolean sharesGpu;
  private boolean holdsGpu = true;

  Turns(boolean sharesGpu) {
    this.sharesGpu = sharesGpu;
  }

  /** How long this rank waited for its device, and then for the other ranks. */
  void afterMeeting(long deviceNanos, long peersNanos) {
    holdsGpu = peersNanos < NOTICEABLE_NANOS && (holdsGpu || deviceNanos > NOTICEABLE_NANOS);
  }

  void beforeLaunch() {
    for (long startNanos = System.nanoTime();
        sharesGpu && !holdsGpu && System.nanoTime() - startNanos < NOTICEABLE_NANOS; ) {
      Thread.onSpinWait();
    }
  }
}
