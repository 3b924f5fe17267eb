package io.faro.shuffle.metrics;

import io.faro.transport.Budget;
import java.util.Map;
import java.util.TreeMap;

/** What one executor holds at a moment. */
public record HeldResources(
    long pinnedBytes,
    int regions,
    int connections,
    int borrowedBuffers,
    int openOutputs,
    int descriptors) {
  public static final HeldResources NONE = new HeldResources(0, 0, 0, 0, 0, 0);

  public static HeldResources of(
      Budget budget, int borrowedBuffers, int openOutputs, int descriptors) {
    return new HeldResources(
        budget.pinnedBytes(),
        budget.regions(),
        budget.connections(),
        borrowedBuffers,
        openOutputs,
        descriptors);
  }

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
