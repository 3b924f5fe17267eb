package io.faro.soak.sql;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.io.FileUtils;

/** Runs the same queries on stock Spark and on Faro, in two processes, and compares the runs. */
public final class SqlSoak implements AutoCloseable {
  /** So many more runs must agree with stock Spark's first before a difference counts. */
  private static final int REPEATS = 4;

  /** What a plan shows when each kind of filter is there. */
  private static final Map<String, Pattern> FILTER_SIGNS =
      Map.of(
          "filter from a broadcast",
          Pattern.compile("BroadcastKeys"),
          "range for Parquet",
          Pattern.compile("KeyBound least"),
          "hashed keys",
          Pattern.compile("faro_may_join\\(xxhash64"),
          "filter that never pauses",
          Pattern.compile("never pauses"),
          "filter for twins",
          Pattern.compile("FaroJoinFilter .* OR .*faro_may_join"),
          "filter on partitions",
          Pattern.compile("PartitionFilters: \\[[^]]*faro_may_join"));

  /** The runs of one query or script on both sides. */
  private record Pair(List<QueryRun> stock, List<QueryRun> faro) {}

  private final String version;
  private final WorkerProcess stock;
  private final WorkerProcess faro;
  private final Path folder;
  private final Map<String, Integer> features = new TreeMap<>();
  private final Map<String, Integer> fired = new TreeMap<>();
  private final Map<String, Integer> outcomes = new TreeMap<>();
  private final Set<String> findings = new LinkedHashSet<>();
  private QueryPattern pattern = QueryPattern.ANY;
  private long droppedRows;
  private int queries;
  private boolean showsEveryRun;

  /** {@code name} tells this run's folder from those of others. */
  public SqlSoak(SparkHome home, Path faroJar, boolean onComet, String name) throws IOException {
    version = home.version();
    folder =
        Workspace.root().resolve("target/soak/sql-" + version + (onComet ? "-comet-" : "-") + name);
    FileUtils.deleteDirectory(folder.toFile());
    stock = new WorkerProcess(home, Optional.empty(), onComet, folder.resolve("stock"));
    faro = new WorkerProcess(home, Optional.of(faroJar), onComet, folder.resolve("faro"));
    System.out.println("The logs are in " + folder);
  }

  /** Returns the exit status. */
  public int randomQueries(long firstSeed, int count, QueryPattern shape) throws IOException {
    pattern = shape;
    showsEveryRun = count == 1;
    for (long seed = firstSeed; seed < firstSeed + count; seed++) {
      if (seed == firstSeed || seed % SqlWorker.QUERIES_FOR_TABLES == 0) {
        System.out.printf(
            "Seed %d: %d queries done, %d findings%n", seed, queries, findings.size());
      }
      compare("seed " + seed, new SqlWorker.Request(seed, pattern, "", false, 0));
    }
    return summary();
  }

  /** Returns the exit status. */
  public int sparksTests(Pattern scripts) throws IOException {
    Path tests = folder.resolve("tests");
    for (Path script : SparksTests.fetch(version, tests)) {
      String name = tests.relativize(script).toString();
      if (scripts.matcher(name).find()) {
        System.out.printf("%s: %d queries done, %d findings%n", name, queries, findings.size());
        compare(name, new SqlWorker.Request(0, pattern, script.toString(), false, 0));
      }
    }
    if (queries == 0) {
      throw new IllegalArgumentException(
          "No script of Spark's sql-tests has a name that matches " + scripts);
    }
    return summary();
  }

  private Pair onBoth(SqlWorker.Request request) throws IOException {
    CompletableFuture<List<QueryRun>> first = stock.ask(request);
    CompletableFuture<List<QueryRun>> second = faro.ask(request);
    return new Pair(first.join(), second.join());
  }

  /** A process that has died gives one run, which then stands for all. */
  private static QueryRun at(List<QueryRun> runs, int index) {
    return runs.get(Math.min(index, runs.size() - 1));
  }

  private void compare(String name, SqlWorker.Request request) throws IOException {
    Pair first = onBoth(request);
    List<Pair> repeats = new ArrayList<>();
    for (int i = 0; i < first.stock().size(); i++) {
      queries++;
      QueryRun expected = first.stock().get(i);
      QueryRun actual = at(first.faro(), i);
      if (!expected.passed()) {
        count(
            outcomes,
            actual.passed() ? "only stock Spark raised an error" : "both raised an error");
        continue;
      }
      Set<SqlFinding> found = SqlFinding.between(expected, actual);
      if (found.isEmpty()) {
        count(outcomes, "nothing was worse");
        noteCoverage(actual);
        if (showsEveryRun) {
          show("Nothing was worse at " + name, expected, actual);
        }
        continue;
      }
      for (int repeat = 0; repeat < REPEATS && !found.isEmpty(); repeat++) {
        if (repeats.size() == repeat) {
          repeats.add(onBoth(request));
        }
        keepConfirmed(
            found, expected, at(repeats.get(repeat).stock(), i), at(repeats.get(repeat).faro(), i));
      }
      if (request.script().isEmpty()) {
        dropWhatSparksSettingsCause(found, request.seed());
      }
      report(name, found, expected, actual);
    }
  }

  private void dropWhatSparksSettingsCause(Set<SqlFinding> found, long seed) throws IOException {
    // Adaptive execution plans by which stage ends first, and may skip a stage that would fail.
    if (found.contains(SqlFinding.NEW_ERROR)
        && !stock.ask(new SqlWorker.Request(seed, pattern, "", true, 0)).join().get(0).passed()) {
      found.clear();
    }
    // A task at the edge of its memory spills by chance. A fault shows with other partitions too.
    if (found.contains(SqlFinding.MORE_SPILLS)) {
      Pair other = onBoth(new SqlWorker.Request(seed, pattern, "", false, 1));
      if (!SqlFinding.between(other.stock().get(0), other.faro().get(0))
          .contains(SqlFinding.MORE_SPILLS)) {
        found.remove(SqlFinding.MORE_SPILLS);
      }
    }
  }

  private static void keepConfirmed(
      Set<SqlFinding> found, QueryRun expected, QueryRun stock, QueryRun faro) {
    if (!stock.answer().equals(expected.answer())) {
      found.clear();
      return;
    }
    Set<SqlFinding> again = SqlFinding.between(stock, faro);
    found.removeAll(SqlFinding.between(expected, stock));
    found.removeIf(finding -> !finding.isGrave() && !again.contains(finding));
  }

  private void report(String name, Set<SqlFinding> found, QueryRun stock, QueryRun faro) {
    if (found.isEmpty()) {
      count(outcomes, "the outcome varies from run to run");
      return;
    }
    findings.add(name);
    found.forEach(finding -> count(outcomes, finding.words));
    String words = found.stream().map(finding -> finding.words).collect(Collectors.joining("; "));
    show("FINDING at " + name + ": " + words, stock, faro);
  }

  private static void show(String title, QueryRun stock, QueryRun faro) {
    System.out.printf(
        "%s%n%s%nOn stock Spark: %s%nOn Faro: %s%n",
        title, stock.what(), describe(stock), describe(faro));
  }

  private static String describe(QueryRun run) {
    return "%s; %s; %s%n%s".formatted(run.answer(), run.counts(), run.measures(), run.plan());
  }

  private void noteCoverage(QueryRun run) {
    run.features().forEach(feature -> count(features, feature));
    FILTER_SIGNS.forEach(
        (kind, sign) -> fired.merge(kind, sign.matcher(run.plan()).find() ? 1 : 0, Integer::sum));
    run.firedRules().forEach(rule -> count(fired, rule));
    fired.merge("filter given up", Long.signum(run.get(Measure.FILTERS_GIVEN_UP)), Integer::sum);
    features.merge("spilled", Long.signum(run.get(Measure.SPILLED_BYTES)), Integer::sum);
    droppedRows += run.get(Measure.DROPPED_ROWS);
  }

  private static void count(Map<String, Integer> counts, String name) {
    counts.merge(name, 1, Integer::sum);
  }

  private int summary() {
    System.out.printf(
        "Queries with each feature: %s%nQueries in which each rule fired: %s%nRows dropped: %d%nOutcomes: %s%n%d queries on Spark %s: %s%n",
        features,
        fired,
        droppedRows,
        outcomes,
        queries,
        version,
        findings.isEmpty() ? "no finding." : "FINDINGS at " + findings);
    return findings.isEmpty() ? 0 : 1;
  }

  @Override
  public void close() {
    stock.close();
    faro.close();
  }
}
