package io.faro.bench.app;

import java.util.List;

/**
 * One thing for the {@link Driver} to do.
 *
 * @param name a shape, a query, or tables with commas between them
 * @param data the folder of the TPC-DS tables
 */
public record Request(Kind kind, String name, String data, double scale) {
  public enum Kind {
    SHAPE,
    QUERY,
    GENERATE,
    GENERATE_PARTITIONED
  }

  public static Request shape(String name, double scale) {
    return new Request(Kind.SHAPE, name, "", scale);
  }

  public static Request query(String name, String data) {
    return new Request(Kind.QUERY, name, data, 0);
  }

  public static Request generate(
      List<String> tables, String data, double scale, boolean partitioned) {
    return new Request(
        partitioned ? Kind.GENERATE_PARTITIONED : Kind.GENERATE,
        String.join(",", tables),
        data,
        scale);
  }
}
