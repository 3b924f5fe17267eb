package io.faro.tools.check;

import io.faro.tools.report.Terminal;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What one executor found while all read from all.
 *
 * @param failures one for each owner from which it could not go on reading
 * @param timeouts how many of those gave no answer in time
 * @param counters what the counters of its host's cards rose by meanwhile
 */
record LoadResult(
    String reader,
    String host,
    int owners,
    double bytesPerSecond,
    List<String> failures,
    long timeouts,
    Map<String, Long> counters)
    implements CheckResult {
  static String describe(List<LoadResult> results) {
    DoubleSummaryStatistics rates =
        results.stream().mapToDouble(result -> result.bytesPerSecond / 1e9).summaryStatistics();
    List<String> lines = new ArrayList<>();
    lines.add(
        String.format(
            Locale.ROOT,
            "All to all, under load: %d pairs, %.2f GB/s together, %.2f GB/s for the slowest executor. Time-outs: %d. Other failures: %d.",
            results.stream().mapToInt(LoadResult::owners).sum(),
            rates.getSum(),
            rates.getMin(),
            results.stream().mapToLong(LoadResult::timeouts).sum(),
            results.stream().mapToLong(result -> result.failures.size() - result.timeouts).sum()));
    // The executors of one host see the same counters.
    Map<String, Map<String, Long>> byHost = new TreeMap<>();
    for (LoadResult each : results) {
      if (!each.failures.isEmpty()) {
        lines.add(
            "%s on %s could not read from %s, such as %s"
                .formatted(each.reader, each.host, each.failures.size(), each.failures.get(0)));
      }
      if (!each.counters.isEmpty()) {
        byHost.putIfAbsent(each.host, each.counters);
      }
    }
    byHost.forEach(
        (host, counters) -> lines.add("Cards of " + host + ": " + describeRises(counters)));
    return lines.stream().map(Terminal::flat).collect(Collectors.joining("\n"));
  }

  private static String describeRises(Map<String, Long> counters) {
    String risen =
        counters.entrySet().stream()
            .filter(counter -> counter.getValue() != 0)
            .map(counter -> counter.getKey() + " +" + counter.getValue())
            .collect(Collectors.joining(", "));
    return risen.isEmpty()
        ? "none of their " + counters.size() + " counters of retransmissions and pauses rose"
        : risen;
  }
}
