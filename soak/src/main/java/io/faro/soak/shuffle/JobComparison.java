package io.faro.soak.shuffle;

import io.faro.soak.shuffle.Verdict.Finding;
import io.faro.soak.shuffle.job.Environment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Runs one job on both sides, as often as it takes to say what is a finding. */
final class JobComparison {
  private static final int MAX_RAISES = 3;
  private static final int MAX_REPEATS = 4;
  private static final double SLOW_RATIO = 1.5;

  /** Scheduling alone makes a short job differ by this much. */
  private static final double NOISE_SECONDS = 0.05;

  /** What malloc keeps of earlier jobs varies this much, so a closer call needs new processes. */
  private static final long NOISE_MB = 32;

  private static final Duration STOCK_PATIENCE = Duration.ofMinutes(2);
  private static final Duration LEAST_FARO_PATIENCE = Duration.ofSeconds(45);
  private static final int HANG_RATIO = 10;

  private final JobRunners sides;
  private final long seed;
  private final List<Finding> findings = new ArrayList<>();
  private Limits limits;
  private boolean unstable;
  private boolean restarted;

  private JobComparison(JobRunners sides, long seed) {
    this.sides = sides;
    this.seed = seed;
    limits = Limits.tightest(Environment.of(seed));
  }

  static Verdict verdict(JobRunners sides, long seed, boolean timed) throws IOException {
    return new JobComparison(sides, seed).verdict(timed);
  }

  private Verdict verdict(boolean timed) throws IOException {
    List<String> failures = new ArrayList<>();
    Attempt stock = runStock();
    while (!stock.passed() && failures.size() < MAX_RAISES) {
      failures.add(stock.result());
      limits = limits.raisedAfter(stock.result());
      stock = runStock();
    }
    if (!stock.passed()) {
      return new Verdict(limits, stock, null, failures, false, List.of());
    }
    Attempt faro = runFaro(stock);
    if (timed && findings.isEmpty()) {
      compareTimes(stock, faro);
    }
    return new Verdict(limits, stock, faro, failures, unstable, findings);
  }

  private Attempt runStock() throws IOException {
    return sides.stock(seed, limits, STOCK_PATIENCE);
  }

  /** Runs Faro, and notes every finding but that of time. */
  private Attempt runFaro(Attempt stock) throws IOException {
    Attempt faro =
        sides.faro(
            seed, limits, LEAST_FARO_PATIENCE.plusSeconds((long) (HANG_RATIO * stock.seconds())));
    if (!faro.passed()) {
      note(
          faro.end() == Attempt.End.HUNG ? Verdict.Type.HANG : Verdict.Type.FAILURE,
          "%s",
          faro.result());
      return faro;
    }
    if (!unstable && !faro.result().equals(stock.result())) {
      Attempt again = runStock();
      unstable = again.passed() && !again.result().equals(stock.result());
      if (!unstable) {
        note(Verdict.Type.WRONG_ANSWER, "%s, where stock has %s", faro.result(), stock.result());
      }
    }
    if (faro.peakRssMb() > limits.containerMb() && stock.peakRssMb() <= limits.containerMb()) {
      if (!restarted && faro.peakRssMb() - stock.peakRssMb() <= NOISE_MB) {
        restarted = true;
        sides.restart();
        Attempt fresh = runStock();
        return runFaro(fresh.passed() ? fresh : stock);
      }
      note(
          Verdict.Type.RSS,
          "%d MB, where %d MB are allowed and stock has %d MB",
          faro.peakRssMb(),
          limits.containerMb(),
          stock.peakRssMb());
      // Or what stays resident would be blamed on the next jobs too.
      sides.restart();
    }
    return faro;
  }

  /** Noise only ever adds time, so the best runs are compared. */
  private void compareTimes(Attempt stock, Attempt faro) throws IOException {
    double stockBest = stock.seconds();
    double faroBest = faro.seconds();
    for (int repeats = 0; isSlow(faroBest, stockBest); repeats++) {
      if (repeats == MAX_REPEATS) {
        note(
            Verdict.Type.SLOW,
            "%.2f s against %.2f s, at best of %d",
            faroBest,
            stockBest,
            repeats + 1);
        return;
      }
      Attempt stockAgain = runStock();
      if (stockAgain.passed()) {
        stockBest = Math.min(stockBest, stockAgain.seconds());
      }
      faroBest = Math.min(faroBest, runFaro(stock).seconds());
      if (!findings.isEmpty()) {
        return;
      }
    }
  }

  private static boolean isSlow(double faro, double stock) {
    return faro > SLOW_RATIO * stock && faro - stock > NOISE_SECONDS;
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
  private void note(Verdict.Type type, String format, Object... parts) {
    findings.add(new Finding(type, String.format(Locale.ROOT, format, parts)));
  }
}
