package io.faro.transport.verbs;

import java.math.BigDecimal;
import java.util.Comparator;

/** One port of an RDMA device, as the kernel describes it. */
record Port(String device, int number, boolean isInfiniBand, double gigabits) {
  /** InfiniBand loses no packets, so it comes before Ethernet of any rate. */
  static final Comparator<Port> BEST_FIRST =
      Comparator.comparing(Port::isInfiniBand).thenComparingDouble(Port::gigabits).reversed();

  @Override
  public String toString() {
    return "%s port %d (%s, %s Gb/s)"
        .formatted(
            device,
            number,
            isInfiniBand ? "InfiniBand" : "Ethernet",
            BigDecimal.valueOf(gigabits).stripTrailingZeros().toPlainString());
  }
}
