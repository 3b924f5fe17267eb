package io.faro.tools.doctor;

import java.util.Locale;

/** Of one connection, with every byte verified. The latency is a small READ's median. */
public record Measurement(
    double readBytesPerSecond, double writeBytesPerSecond, double latencyMicros) {
  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "READ %.2f GB/s, WRITE %.2f GB/s, %.1f us",
        readBytesPerSecond / 1e9,
        writeBytesPerSecond / 1e9,
        latencyMicros);
  }
}
