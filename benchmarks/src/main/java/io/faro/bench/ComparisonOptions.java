package io.faro.bench;

import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.cluster.Cluster;
import io.faro.bench.cluster.SetUp;
import io.faro.bench.report.JsonOption;
import io.faro.bench.report.Results;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** What the benchmarks that run on Spark share on the command line. */
final class ComparisonOptions {
  private static final int WARM_UPS = 3;
  private static final int RUNS = 5;

  @CommandLine.Mixin Cluster cluster = new Cluster();

  @CommandLine.Option(
      names = "--setups",
      split = ",",
      paramLabel = "NAME",
      description =
          "Some of stock-tcp, stock-local, faro, faro-spark-writer and faro-remote, and with --baseline-jar of baseline and baseline-remote (default: all of those). Also faro-sealed, faro-replicas and faro-tcp. For TPC-DS and TPC-H also stock-tuned, comet, comet+faro and faro-shuffle-only.")
  @Nullable List<SetUp> setUps;

  @CommandLine.Option(
      names = "--baseline-jar",
      paramLabel = "FILE",
      description =
          "Another faro.jar. The set-ups baseline and baseline-remote are faro and faro-remote with that jar.")
  @Nullable Path baselineJar;

  @CommandLine.Option(
      names = "--scale",
      description = "The size of the data; 1 is about 1 GB (default: 1).")
  double scale = 1;

  @CommandLine.Option(
      names = "--warm-ups",
      paramLabel = "N",
      description = "Unreported runs after the first (default: 3).")
  int warmUps = WARM_UPS;

  @CommandLine.Option(
      names = "--runs",
      paramLabel = "N",
      description = "Runs in steady state (default: 5).")
  int runs = RUNS;

  @CommandLine.Option(
      names = "--once",
      description = "Run each workload only once on each set-up, and report those first runs.")
  boolean once;

  @CommandLine.Option(
      names = "--resume",
      description =
          "Keep the workloads that the --json file has from the same command, and run the others.")
  boolean resume;

  @CommandLine.Mixin JsonOption json = new JsonOption();

  /** Refuses wrong options before any work is done. */
  AlternatingRuns contest() throws IOException {
    if (!(scale > 0 && scale <= 100_000) || warmUps < 0 || runs < 1) {
      throw new IllegalArgumentException(
          "--scale must be above 0 and at most 100000, --warm-ups 0 or more, and --runs 1 or more");
    }
    if (once && (warmUps != WARM_UPS || runs != RUNS)) {
      throw new IllegalArgumentException(
          "--once allows no --warm-ups and no --runs; leave one side out");
    }
    json.check();
    cluster.check(chosenSetUps());
    if (baselineJar != null) {
      cluster.useBaseline(Workspace.otherFaroJar("--baseline-jar", baselineJar));
    }
    if (chosenSetUps().stream().anyMatch(SetUp::usesComet)) {
      cluster.suitComet();
    }
    return new AlternatingRuns(cluster, chosenSetUps(), once ? 0 : warmUps, once ? 0 : runs);
  }

  List<SetUp> chosenSetUps() {
    if (setUps == null) {
      return Stream.of(SetUp.values())
          .filter(setUp -> !setUp.isOptional() && (baselineJar != null || !setUp.isBaseline()))
          .toList();
    }
    boolean namesBaseline = setUps.stream().anyMatch(SetUp::isBaseline);
    if (namesBaseline && baselineJar == null) {
      throw new IllegalArgumentException(
          "The set-ups baseline and baseline-remote run another faro.jar; name it with --baseline-jar");
    } else if (!namesBaseline && baselineJar != null) {
      throw new IllegalArgumentException(
          "No set-up would run --baseline-jar; add baseline or baseline-remote to --setups");
    }
    return setUps.stream().distinct().sorted().toList();
  }

  Results results(String name, String title, int workloads) throws IOException {
    Results results =
        new Results(
            json, name, title + (once ? ", first runs" : ""), cluster.describe(), workloads);
    if (resume) {
      results.resume(chosenSetUps(), once ? 1 : runs);
    }
    return results;
  }
}
