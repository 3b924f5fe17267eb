package io.faro.transport;

import java.util.concurrent.TimeUnit;

/** A moment on the {@link System#nanoTime} clock. */
public record Deadline(long atNanos) {
  private static final long LONGEST_MS = TimeUnit.DAYS.toMillis(365);

  public static Deadline afterMs(long ms) {
    return new Deadline(
        System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Math.min(ms, LONGEST_MS)));
  }

  public boolean hasPassed() {
    return System.nanoTime() - atNanos >= 0;
  }

  /** Rounded up, so that waiting this long reaches the deadline. */
  public long remainingMs() {
    return Math.max(0, (atNanos - System.nanoTime() + 999_999) / 1_000_000);
  }
}
