package io.faro.shuffle.metrics;

import java.util.Map;
import java.util.TreeMap;

/** What one executor holds at a moment. */
public record Holdings(
    long pinnedBytes,
    int regions,
    int connections,
    int borrowedBuffers,
    int openOutputs,
    int descriptors) {
  public static final Holdings NONE = new Holdings(0, 0, 0, 0, 0, 0);

  /** The names are public: users read them in {@code FaroMetrics}. */
  public Map<String, Long> byName() {
    return new TreeMap<>(
        Map.of(
            "pinned.bytes", pinnedBytes,
            "regions", (long) regions,
            "connections", (long) connections,
            "buffers.borrowed", (long) borrowedBuffers,
            "outputs.open", (long) openOutputs,
            "descriptors", (long) descriptors));
  }
}
