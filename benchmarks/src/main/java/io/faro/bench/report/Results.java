package io.faro.bench.report;

import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.cluster.SetUp;
import io.faro.bench.cluster.WorkloadRuns;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Rewrites the reports after every workload, so that a benchmark that stops keeps what it has. */
public final class Results implements AlternatingRuns.Sink {
  private static final String PART = ", only the first ";

  private final JsonOption json;
  private final String benchmark;
  private final String title;
  private final String cluster;
  private final int workloads;
  private final List<WorkloadRuns> outcomes = new ArrayList<>();
  private int ended;
  private String written = "nothing";

  public Results(JsonOption json, String benchmark, String title, String cluster, int workloads) {
    this.json = json;
    this.benchmark = benchmark;
    this.title = title;
    this.cluster = cluster;
    this.workloads = workloads;
  }

  /** Takes over the outcomes of a run that was cut off. Without its file there are none. */
  public void resume(List<SetUp> setUps, int runs) throws IOException {
    Path file = json.fileOf(benchmark);
    if (!Files.exists(file)) {
      return;
    }
    String fix = "; repeat its options, name another file with --json, or leave --resume out";
    Report earlier = Report.read(file, fix);
    List<WorkloadRuns> found = earlier.results().stream().map(Summary::runs).toList();
    if (!earlier.title().replaceFirst(PART + ".*", "").equals(title)
        || !earlier.environment().equals(cluster)
        || !found.stream().map(WorkloadRuns::setUp).distinct().toList().equals(setUps)
        || found.stream().anyMatch(outcome -> outcome.steady().size() != runs)) {
      throw new IllegalArgumentException(
          "%s is from another benchmark (%s; %s)%s"
              .formatted(file, earlier.title(), earlier.environment(), fix));
    }
    outcomes.addAll(found);
    ended = found.size() / setUps.size();
    written = "nothing new";
    System.err.println("Keeping " + ended + " workloads from " + file);
  }

  @Override
  public boolean has(String workload) {
    return outcomes.stream().anyMatch(outcome -> outcome.workload().equals(workload));
  }

  @Override
  public void add(List<WorkloadRuns> workload) throws IOException {
    outcomes.addAll(workload);
    ended++;
    Report report = report();
    Path file = json.writeQuietly(benchmark, report);
    written =
        file
            + " and "
            + Files.writeString(
                Path.of(file.toString().replaceFirst("\\.json$", "") + ".html"),
                ReportPage.of(report).toHtml());
  }

  /** Prints the report, and returns the exit status. */
  public int finish() {
    Report report = report();
    System.out.println("\n" + report.title() + "\n" + ReportPage.of(report).toText());
    System.out.println("Wrote " + written);
    return report.answersAgree() ? 0 : 1;
  }

  private Report report() {
    String part = ended < workloads ? PART + ended + " of " + workloads : "";
    return Report.of(title + part, cluster, List.copyOf(outcomes));
  }
}
