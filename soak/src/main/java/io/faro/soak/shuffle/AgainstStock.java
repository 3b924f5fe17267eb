package io.faro.soak.shuffle;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.soak.shuffle.job.Environment;
import io.faro.soak.shuffle.job.Job;
import io.faro.soak.shuffle.job.Labels;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A run of consecutive seeds, which goes on after a finding.
 *
 * @param jar null for the one that was built here
 */
public record AgainstStock(@Nullable Path jar, boolean timed) {
  /** If stock Spark fails this many jobs more than it passes, the host is at fault. */
  private static final int HOPELESS = 5;

  /** Runs until {@code jobs} have been compared, and returns the exit status. */
  public int run(long firstSeed, int jobs) throws IOException {
    return run(firstSeed, Long.MAX_VALUE, jobs);
  }

  public int repeat(long seed) throws IOException {
    return run(seed, seed, 1);
  }

  private int run(long firstSeed, long lastSeed, int jobs) throws IOException {
    long startNanos = System.nanoTime();
    Path logs = Workspace.root().resolve("target/soak/against-stock");
    System.out.println("Soak against stock Spark from seed " + firstSeed + "; logs in " + logs);
    Totals totals = new Totals();
    try (Applications applications =
        new Applications(
            SparkHome.ofVersion(SparkHome.NEWEST), jar == null ? Workspace.faroJar() : jar, logs)) {
      for (long seed = firstSeed;
          seed <= lastSeed
              && totals.compared() < jobs
              && totals.neverPassed() < totals.compared() + HOPELESS;
          seed++) {
        if (seed == firstSeed || seed % Environment.SEEDS == 0) {
          System.out.println("Environment: " + Environment.of(seed));
        }
        Job job = Job.of(seed);
        Verdict verdict = JobComparison.verdict(applications, seed, timed);
        print(seed, job, verdict);
        totals.add(seed, job, verdict);
      }
    }
    System.out.print(
        totals.summary(TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - startNanos)));
    if (totals.compared() < jobs) {
      throw new IOException("Stock Spark passed too few jobs to compare with; see " + logs);
    }
    return totals.hasFindings() ? 1 : 0;
  }

  private void print(long seed, Job job, Verdict verdict) {
    System.out.printf(
        "%d %s | stock %s | Faro %s%n",
        seed, job, verdict.stock(), verdict.faro() == null ? "not run" : verdict.faro());
    if (verdict.faro() == null) {
      System.out.printf(
          "  Stock fails even with %s: %s%n", verdict.limits(), verdict.stock().result());
    } else if (!verdict.raisedAfter().isEmpty()) {
      System.out.printf(
          "  Both had %s, after stock's: %s%n", verdict.limits(), verdict.raisedAfter().get(0));
    }
    for (Verdict.Finding finding : verdict.findings()) {
      System.out.printf(
          "  FINDING %s: %s%n    job: %s%n    in: %s%n    repeat: ./faro soak --against-stock --job %d%s%s%n",
          Labels.of(finding.type()),
          finding.detail(),
          job,
          Environment.of(seed),
          seed,
          jar == null ? "" : " --jar " + jar,
          timed ? "" : " --untimed");
    }
  }
}
