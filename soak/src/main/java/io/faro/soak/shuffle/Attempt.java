package io.faro.soak.shuffle;

import io.faro.harness.Run;
import java.util.Locale;
import java.util.Map;

/**
 * One run of a job on one side.
 *
 * @param result the answer if it passed, and otherwise why it did not
 * @param peakRssMb of the executor with the highest
 * @param counters what the job added to Spark's task metrics and to Faro's counters
 */
record Attempt(End end, String result, double seconds, long peakRssMb, Map<String, Long> counters) {
  static final String NO_DESCRIPTORS = "Too many open files";

  enum End {
    PASSED,
    FAILED,
    HUNG
  }

  static Attempt failed(String why) {
    return new Attempt(End.FAILED, why, 0, 0, Map.of());
  }

  static Attempt hung(long seconds) {
    return new Attempt(End.HUNG, "no end after " + seconds + " s", 0, 0, Map.of());
  }

  boolean passed() {
    return end == End.PASSED;
  }

  boolean spilled() {
    return counters.containsKey(Run.SPILLED_BYTES);
  }

  @Override
  public String toString() {
    return passed()
        ? String.format(Locale.ROOT, "%.2f s %d MB", seconds, peakRssMb)
        : end.name().toLowerCase(Locale.ROOT);
  }
}
