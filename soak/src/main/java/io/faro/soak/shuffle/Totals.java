package io.faro.soak.shuffle;

import io.faro.harness.Run;
import io.faro.soak.shuffle.job.Job;
import io.faro.soak.shuffle.job.Labels;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Adds up the verdicts of a run. */
final class Totals {
  private final Map<String, Integer> kinds = new TreeMap<>();
  private final Map<String, Integer> operators = new TreeMap<>();

  private final Map<String, Long> faroCounters = new TreeMap<>();
  private final List<Long> raised = new ArrayList<>();
  private final List<Long> neverPassed = new ArrayList<>();
  private final List<Long> unstable = new ArrayList<>();
  private final List<String> findings = new ArrayList<>();
  private int compared;
  private int stockSpilled;
  private int faroSpilled;
  private double stockSeconds;
  private double faroSeconds;

  void add(long seed, Job job, Verdict verdict) {
    Attempt faro = verdict.faro();
    if (faro == null) {
      neverPassed.add(seed);
      return;
    }
    compared++;
    kinds.merge(Labels.of(job.kind()), 1, Integer::sum);
    operators.merge(Labels.of(job.operator()), 1, Integer::sum);
    if (faro.passed()) {
      stockSpilled += verdict.stock().spilled() ? 1 : 0;
      faroSpilled += faro.spilled() ? 1 : 0;
      stockSeconds += verdict.stock().seconds();
      faroSeconds += faro.seconds();

      faro.counters().forEach((name, n) -> faroCounters.merge(name, n, Long::sum));
    }
    if (!verdict.raisedAfter().isEmpty()) {
      raised.add(seed);
    }
    if (verdict.unstable()) {
      unstable.add(seed);
    }
    verdict.findings().forEach(finding -> findings.add(seed + " " + Labels.of(finding.type())));
  }

  int compared() {
    return compared;
  }

  int neverPassed() {
    return neverPassed.size();
  }

  boolean hasFindings() {
    return !findings.isEmpty();
  }

  String summary(long wallSeconds) {
    return String.format(
        Locale.ROOT,
        """
        Jobs by kind: %s
        Jobs by operator: %s
        Faro's paths: %s
        Rows that Faro's join filters dropped: %d
        Jobs that spilled: stock %d, Faro %d; spills of Faro's writer %d, of its reader %d
        Time of the jobs that both passed: stock %.0f s, Faro %.0f s; the whole run took %d s
        Limits raised for stock: %s
        Never passed on stock, and not counted: %s
        Answers not compared, since stock's own differ: %s
        %d jobs against stock Spark: %s
        """,
        counts(kinds),
        counts(operators),
        Stream.of("mapped", "read", "write", "tcp")
            .map(
                path ->
                    "%s %d bytes in %d blocks"
                        .formatted(path, faro(path + ".bytes"), faro(path + ".blocks")))
            .collect(Collectors.joining(", ")),
        faro(Run.DROPPED_ROWS),
        stockSpilled,
        faroSpilled,
        faro("writer.spills"),
        faro("reader.spills"),
        stockSeconds,
        faroSeconds,
        wallSeconds,
        seeds(raised),
        seeds(neverPassed),
        seeds(unstable),
        compared,
        findings.isEmpty() ? "no finding." : "FINDINGS (" + findings.size() + ") " + findings);
  }

  private long faro(String counter) {
    return faroCounters.getOrDefault(counter, 0L);
  }

  private static String counts(Map<String, Integer> byName) {
    return byName.entrySet().stream()
        .map(count -> count.getKey() + " " + count.getValue())
        .collect(Collectors.joining(", "));
  }

  private static String seeds(List<Long> seeds) {
    return seeds.isEmpty() ? "none" : "seeds " + seeds;
  }
}
