package io.faro.spark.metrics;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.metrics.source.Source;

/** Named numbers as gauges of Spark's metrics system, and so of JMX and Prometheus. */
public final class FaroSource implements Source {
  private final MetricRegistry registry = new MetricRegistry();

  /** Each group always gives the same names. */
  public FaroSource(List<Supplier<Map<String, Long>>> groups) {
    for (Supplier<Map<String, Long>> group : groups) {
      group
          .get()
          .keySet()
          .forEach(
              name ->
                  registry.register(name, (Gauge<Long>) () -> group.get().getOrDefault(name, 0L)));
    }
  }

  @Override
  public String sourceName() {
    return "faro";
  }

  @Override
  public MetricRegistry metricRegistry() {
    return registry;
  }
}
