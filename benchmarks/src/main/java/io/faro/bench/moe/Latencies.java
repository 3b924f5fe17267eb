package io.faro.bench.moe;

import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Times single calls of several ways by the wall clock, in turns, and pools each way's samples. */
final class Latencies {
  private static final int WARM_UP_TURNS = 3;

  interface Call {
    void run() throws IOException;
  }

  /** {@code before} and {@code after} surround each turn, and are not timed. */
  record Way(String name, Call before, Call call, Call after) {
    Way(String name, Call call) {
      this(name, () -> {}, call, () -> {});
    }
  }

  record Figure(String what, String way, double medianUs, double p99Us) {}

  private Latencies() {}

  static List<Figure> measure(String what, List<Way> ways, int calls) throws IOException {
    Map<String, long[]> samples = new LinkedHashMap<>();
    for (int turn = -WARM_UP_TURNS; turn < GpuClock.TURNS; turn++) {
      for (Way way : ways) {
        long[] nanos =
            samples.computeIfAbsent(way.name(), name -> new long[GpuClock.TURNS * calls]);
        way.before().run();
        time(way.call(), nanos, Math.max(0, turn) * calls, calls);
        way.after().run();
      }
    }
    samples.values().forEach(Arrays::sort);
    return samples.entrySet().stream()
        .map(
            way ->
                new Figure(
                    what,
                    way.getKey(),
                    percentileUs(way.getValue(), 50),
                    percentileUs(way.getValue(), 99)))
        .toList();
  }

  private static void time(Call call, long[] nanos, int first, int calls) throws IOException {
    for (int i = first; i < first + calls; i++) {
      long startNanos = System.nanoTime();
      call.run();
      nanos[i] = System.nanoTime() - startNanos;
    }
  }

  private static double percentileUs(long[] sorted, int percent) {
    return sorted[sorted.length / 100 * percent] / 1e3;
  }
}
