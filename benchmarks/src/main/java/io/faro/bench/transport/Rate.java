package io.faro.bench.transport;

import java.util.Optional;

/**
 * What one way of moving bytes achieved at one size.
 *
 * @param cpuSecondsPerGb of the processes at both ends, or -1 if it was not measured
 */
record Rate(String way, int sizeBytes, double bytesPerSecond, double cpuSecondsPerGb) {
  private static final String TAG = "@rate ";

  String toLine() {
    return TAG + way + "," + sizeBytes + "," + bytesPerSecond + "," + cpuSecondsPerGb;
  }

  static Optional<Rate> fromLine(String line) {
    if (!line.startsWith(TAG)) {
      return Optional.empty();
    }
    String[] parts = line.substring(TAG.length()).strip().split(",", -1);
    return Optional.of(
        new Rate(
            parts[0],
            Integer.parseInt(parts[1]),
            Double.parseDouble(parts[2]),
            Double.parseDouble(parts[3])));
  }

  @com.fasterxml.jackson.annotation.JsonProperty
  double operationsPerSecond() {
    return bytesPerSecond / sizeBytes;
  }
}
