package io.faro.moe.ring;

import java.time.Duration;

/**
 * The size of a ring, and when its kernel ends by itself.
 *
 * @param slots of each ring: a power of two
 * @param idle after so long without a request, the kernel ends. The next request starts it again.
 *     Whatever waits for the whole device, as freeing memory does, may wait this long.
 * @param hostSilence after so long without the host's pulse, it ends too
 */
public record RingLimits(int slots, Duration idle, Duration hostSilence) {
  public static final RingLimits DEFAULTS =
      new RingLimits(512, Duration.ofMillis(2), Duration.ofSeconds(2));

  private static final int MAX_SLOTS = 1 << 20;

  public RingLimits {
    if (Integer.bitCount(slots) != 1 || slots < 0 || slots > MAX_SLOTS) {
      throw new IllegalArgumentException(
          "A ring has " + slots + " slots, but it needs a power of two up to " + MAX_SLOTS);
    } else if (idle.toNanos() <= 0 || hostSilence.toMillis() <= 0) {
      throw new IllegalArgumentException(
          "The idle time must be above 0, and the host's silence 1 ms or more");
    }
  }
}
