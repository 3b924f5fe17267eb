package io.faro.bench.moe;

import static io.faro.tools.report.TextTable.format;

import io.faro.bench.moe.Latencies.Figure;
import io.faro.bench.moe.Latencies.Way;
import io.faro.bench.report.JsonOption;
import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.cuda.CudaBackend;
import io.faro.moe.ring.Reply;
import io.faro.moe.ring.Request;
import io.faro.moe.ring.Ring;
import io.faro.moe.ring.RingCounters;
import io.faro.moe.ring.RingLimits;
import io.faro.tools.report.TextTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** The resident kernel on GPU 0. Every reply is checked. */
@CommandLine.Command(
    name = "ring",
    description = "The resident kernel on GPU 0, beside launched kernels and CUDA graphs.")
public final class RingBench implements Callable<Integer> {
  static final String RESIDENT = "resident";
  static final String LAUNCHED = "launched";
  static final String GRAPH = "CUDA graph";

  private static final int CALLS = 40_000;
  private static final int MESSAGES = 100_000_000;
  private static final int PIPELINED_SLOTS = 4096;
  private static final int BURST = 128;
  private static final int LAPS = 10_000;
  private static final int PRELOADED = 1 << 18;
  private static final WaitPolicy PATIENCE = new WaitPolicy(60_000, () -> {});

  @CommandLine.Option(
      names = "--preloaded",
      description = "Only launch the kernel once, on a full ring, until it ends. This is for ncu.")
  boolean preloaded;

  @CommandLine.Mixin JsonOption json = new JsonOption();

  private final Sums sums = new Sums();
  private final Map<String, Object> results = new LinkedHashMap<>();
  private long sent;

  @Override
  public Integer call() throws IOException {
    json.check();
    results.put("gpu", MoeBench.requireGpu());
    List<Figure> figures = new ArrayList<>();
    try (Backend backend = new CudaBackend(0)) {
      if (preloaded) {
        drainPreloaded(backend);
        return 0;
      }
      try (LaunchedSums launched = new LaunchedSums(backend);
          Ring ring = open(backend, RingLimits.DEFAULTS.slots())) {
        figures.addAll(
            Latencies.measure(
                "64 bytes there and back",
                List.of(
                    new Way(
                        RESIDENT,
                        ring::activate,
                        () -> sums.check(sent, ring.call(sums.request(sent++))),
                        ring::stop),
                    new Way(LAUNCHED, () -> launched.add(false)),
                    new Way(GRAPH, () -> launched.add(true))),
                CALLS));
      }
      try (Ring ring = open(backend, PIPELINED_SLOTS)) {
        ring.activate();
        pipeline(ring);
        relay(ring);
      }
    }
    for (int tokens : new int[] {1, 4, 16, 32}) {
      figures.addAll(SmallBatches.measure(tokens));
    }
    results.forEach((name, value) -> System.out.println(name + ": " + value));
    print(figures);
    results.put("latencies", figures);
    json.write("ring", results);
    return 0;
  }

  private static Ring open(Backend backend, int slots) {
    RingLimits limits =
        new RingLimits(slots, RingLimits.DEFAULTS.idle(), RingLimits.DEFAULTS.hostSilence());
    return new Ring(backend, Encoding.BF16, List.of(), limits, PATIENCE);
  }

  private void pipeline(Ring ring) throws IOException {
    int each = MESSAGES / GpuClock.TURNS;
    List<Double> rates = new ArrayList<>();
    for (int first = 0; first < MESSAGES; first += each) {
      long startNanos = System.nanoTime();
      stream(ring, first, first + each);
      rates.add(1e3 * each / (System.nanoTime() - startNanos));
    }
    ring.stop();
    RingCounters counters = ring.counters();
    if (counters.served() != MESSAGES
        || counters.answered() != MESSAGES
        || counters.invalidSlots() != 0) {
      throw new IOException(MESSAGES + " requests have led to " + counters);
    }
    results.put("pipelined, million replies a second", Timing.median(rates));
    results.put("pipelined", counters);
  }

  private void stream(Ring ring, long first, long end) throws IOException {
    for (long next = first, taken = first; taken < end; ) {
      while (next < end && ring.offer(sums.request(next))) {
        next++;
      }
      for (long until = Math.min(end, taken + BURST); taken < until; taken++) {
        sums.check(taken, ring.take());
      }
    }
  }

  private void relay(Ring ring) throws IOException {
    List<Double> hops = new ArrayList<>();
    ring.activate();
    for (int turn = 0; turn < GpuClock.TURNS; turn++) {
      Reply reply = ring.call(new Request().relay(LAPS, 1));
      if (reply.goodLaps() != LAPS) {
        throw new IOException("Only " + reply.goodLaps() + " of " + LAPS + " laps came back right");
      }
      hops.add((double) reply.elapsedNanos() / LAPS / reply.hopsInLap());
    }
    results.put("block to block, ns one way", Timing.median(hops));
  }

  private void drainPreloaded(Backend backend) throws IOException {
    try (Ring ring = open(backend, PRELOADED)) {
      while (ring.offer(sums.request(sent))) {
        sent++;
      }
      ring.activate();
      for (long taken = 0; taken < sent; taken++) {
        sums.check(taken, ring.take());
      }
      ring.stop();
      System.out.println(ring.counters());
    }
  }

  private static void print(List<Figure> figures) {
    TextTable grid =
        new TextTable("As the host sees it", "case | way | median us | p99 us | resident's gain");
    double resident = 0;
    for (Figure each : figures) {
      resident = each.way().equals(RESIDENT) ? each.medianUs() : resident;
      grid.add(
          each.what(),
          each.way(),
          format("%.2f", each.medianUs()),
          format("%.2f", each.p99Us()),
          format("%.2fx", each.medianUs() / resident));
    }
    System.out.print(grid.toText());
  }
}
