package io.faro.bench.app;

/**
 * One workload for the {@link Driver}.
 *
 * @param name a shape or a query
 * @param data the folder of a query's tables, or empty for a shape
 */
public record BenchRequest(String name, String data, double scale) {
  public static BenchRequest shape(String name, double scale) {
    return new BenchRequest(name, "", scale);
  }

  public static BenchRequest query(String name, String data) {
    return new BenchRequest(name, data, 0);
  }

  public boolean hasTables() {
    return !data.isEmpty();
  }
}
