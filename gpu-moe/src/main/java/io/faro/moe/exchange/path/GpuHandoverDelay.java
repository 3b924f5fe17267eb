package io.faro.moe.exchange.path;

import io.faro.moe.exchange.collective.Collectives;
import io.faro.moe.exchange.group.Group;
import java.io.IOException;

/**
 * Processes that share a GPU take turns on it, and each hand-over costs about 250 microseconds. The
 * rank whose work finished last still holds the GPU, so the others give it a head start. That saves
 * hand-overs, and changes nothing but timing.
 */
final class GpuHandoverDelay {
  private static final long NOTICEABLE_NANOS = 100_000;

  private final Group group;
  private final boolean sharesGpu;
  private boolean holdsGpu = true;
  private long deviceNanos;

  GpuHandoverDelay(Group group) {
    this.group = group;
    sharesGpu = group.sharesDevice();
  }

  /** Waits for a stream before a collective, and notes how long that took. */
  void awaitDevice(long stream, Collectives.Phase phase) throws IOException {
    long startNanos = System.nanoTime();
    group.options.waitPolicy().await(group.backend, stream, phase.label);
    deviceNanos = System.nanoTime() - startNanos;
  }

  /** {@code peersNanos} is how long this rank then waited for the others. */
  void afterCollective(long peersNanos) {
    holdsGpu = peersNanos < NOTICEABLE_NANOS && (holdsGpu || deviceNanos > NOTICEABLE_NANOS);
    deviceNanos = 0;
  }

  void beforeLaunch() {
    for (long startNanos = System.nanoTime();
        sharesGpu && !holdsGpu && System.nanoTime() - startNanos < NOTICEABLE_NANOS; ) {
      Thread.onSpinWait();
    }
  }
}
