package io.faro.shuffle.ui;

import io.faro.shuffle.metrics.Counter;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.util.Utils$;

/** Counters by name, as the tab and the driver's summary put them. */
record CounterText(Map<String, Long> counters) {
  static final List<String> PATH_NAMES = List.of("Mapped", "READ", "WRITE", "TCP");
  static final List<Counter> PATHS =
      List.of(Counter.MAPPED_BYTES, Counter.READ_BYTES, Counter.WRITE_BYTES, Counter.TCP_BYTES);

  long get(Counter counter) {
    return counters.getOrDefault(counter.publicName(), 0L);
  }

  static String size(long bytes) {
    return Utils$.MODULE$.bytesToString(bytes);
  }

  List<Counter> fallbacks() {
    return Arrays.stream(Counter.values())
        .filter(counter -> counter.publicName().startsWith("fallback.") && get(counter) > 0)
        .toList();
  }

  String fallbacksInShort() {
    return fallbacks().stream()
        .map(reason -> reason.publicName().substring("fallback.".length()) + " " + get(reason))
        .collect(Collectors.joining(", "));
  }

  String meanTransfer() {
    return get(Counter.TRANSFERS) == 0
        ? ""
        : milliseconds(get(Counter.TRANSFER_NANOS) / get(Counter.TRANSFERS));
  }

  static String milliseconds(long nanos) {
    return String.format(Locale.ROOT, "%,.2f ms", nanos / 1e6);
  }

  String summary() {
    return "%s mapped, %s by READ, %s by WRITE and %s by TCP; fallbacks in blocks: %s"
        .formatted(
            size(get(Counter.MAPPED_BYTES)),
            size(get(Counter.READ_BYTES)),
            size(get(Counter.WRITE_BYTES)),
            size(get(Counter.TCP_BYTES)),
            fallbacks().isEmpty() ? "none" : fallbacksInShort());
  }
}
