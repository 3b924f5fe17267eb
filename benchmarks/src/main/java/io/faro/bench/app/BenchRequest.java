package io.faro.bench.app;

import io.faro.harness.Suite;
import org.jspecify.annotations.Nullable;

/**
 * One workload for the {@link Driver}.
 *
 * @param name a shape or a query
 * @param suite of a query, or null for a shape
 * @param data the folder of a query's tables
 */
public record BenchRequest(String name, @Nullable Suite suite, String data, double scale) {
  public static BenchRequest shape(String name, double scale) {
    return new BenchRequest(name, null, "", scale);
  }

  public static BenchRequest query(Suite suite, String name, String data) {
    return new BenchRequest(name, suite, data, 0);
  }

  public boolean hasTables() {
    return suite != null;
  }
}
