package io.faro.bench.report;

import io.faro.bench.cluster.SetUp;
import io.faro.bench.cluster.WorkloadRuns;
import io.faro.harness.Run;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One workload on one set-up, in steady state.
 *
 * @param gain null for a stock set-up, or if its baseline did not run
 */
public record Summary(
    WorkloadRuns runs,
    Spread wallSeconds,
    Spread cpuSeconds,
    Map<String, Long> bytesByPath,
    @Nullable Gain gain) {
  /**
   * The baseline's figures over this set-up's: above 1 is better.
   *
   * @param slowerBeyondSpread whether each of several runs was slower than every run of the
   *     baseline
   */
  public record Gain(
      SetUp baseline, double wall, double cpu, double firstRun, boolean slowerBeyondSpread) {}

  /** {@code rivals} are all outcomes of the same workload. */
  static Summary of(WorkloadRuns own, List<WorkloadRuns> rivals) {
    Run last = own.steady().get(own.steady().size() - 1);
    Map<String, Long> bytes = new LinkedHashMap<>();
    if (!own.setUp().usesFaro()) {
      bytes.put("local", last.counter(Run.LOCAL_BYTES));
      bytes.put("tcp", last.counter(Run.REMOTE_BYTES));
    } else {
      List.of("mapped", "read", "write", "tcp")
          .forEach(path -> bytes.put(path, last.counter(path + ".bytes")));
    }
    Gain gain = baseline(own, rivals).map(stock -> gain(own, stock)).orElse(null);
    return new Summary(own, wall(own), cpu(own), bytes, gain);
  }

  private static Gain gain(WorkloadRuns own, WorkloadRuns stock) {
    return new Gain(
        stock.setUp(),
        wall(stock).median() / wall(own).median(),
        cpu(stock).median() / cpu(own).median(),
        stock.first().wallSeconds() / own.first().wallSeconds(),
        own.steady().size() > 1 && wall(own).least() > wall(stock).most());
  }

  /**
   * The faster stock set-up, or for Comet with Faro, Comet alone. The remote paths stand in for
   * TCP, so they are compared with that.
   */
  private static Optional<WorkloadRuns> baseline(WorkloadRuns own, List<WorkloadRuns> rivals) {
    return rivals.stream()
        .filter(
            rival ->
                own.setUp() == SetUp.COMET_FARO
                    ? rival.setUp() == SetUp.COMET
                    : !own.setUp().isStock() && rival.setUp().isStock())
        .filter(rival -> !own.setUp().isRemote() || rival.setUp() == SetUp.STOCK_TCP)
        .min(Comparator.comparingDouble(rival -> wall(rival).median()));
  }

  private static Spread wall(WorkloadRuns outcome) {
    return Spread.of(outcome.steady().stream().mapToDouble(Run::wallSeconds));
  }

  private static Spread cpu(WorkloadRuns outcome) {
    return Spread.of(outcome.steady().stream().mapToDouble(Run::cpuSeconds));
  }

  /** A counter's sum over the steady runs. */
  double total(String counter) {
    return runs.steady().stream().mapToDouble(run -> (double) run.counter(counter)).sum();
  }
}
