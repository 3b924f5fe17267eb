package io.faro.tools.logs;

/** The time in which at least one of several things ran. */
final class BusyTime {
  private int running;
  private long sinceMs;
  private long totalMs;
  private long idleSinceMs;

  void start(long atMs) {
    if (running++ == 0) {
      sinceMs = atMs;
    }
  }

  void end(long atMs) {
    if (running > 0 && --running == 0) {
      totalMs += Math.max(0, atMs - sinceMs);
      idleSinceMs = atMs;
    }
  }

  /** For something that has just ended, and whose start was not announced. */
  void add(long fromMs, long toMs) {
    if (running == 0 && toMs > idleSinceMs) {
      start(Math.max(fromMs, idleSinceMs));
      end(toMs);
    }
  }

  /** It is 0 if nothing has run. */
  long lastBusyMs(long nowMs) {
    return running > 0 ? nowMs : idleSinceMs;
  }

  double secondsUntil(long nowMs) {
    return (double) (totalMs + (running > 0 ? Math.max(0, nowMs - sinceMs) : 0)) / 1e3;
  }
}
