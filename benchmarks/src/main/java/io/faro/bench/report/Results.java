package io.faro.bench.report;

import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.cluster.Outcome;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Rewrites the reports after every workload, so that a benchmark that stops keeps what it has. */
public final class Results implements AlternatingRuns.Sink {
  private final @Nullable Path json;
  private final String benchmark;
  private final String title;
  private final String cluster;
  private final int workloads;
  private final List<Outcome> outcomes = new ArrayList<>();
  private int ended;
  private String written = "nothing";

  public Results(
      @Nullable Path json, String benchmark, String title, String cluster, int workloads) {
    this.json = json;
    this.benchmark = benchmark;
    this.title = title;
    this.cluster = cluster;
    this.workloads = workloads;
  }

  @Override
  public void add(List<Outcome> workload) throws IOException {
    outcomes.addAll(workload);
    ended++;
    Report report = report();
    Path file = ReportFiles.writeJson(json, benchmark, report);
    written = file + " and " + ReportFiles.writeHtml(file, HtmlReport.of(report));
  }

  /** Prints the report, and returns the exit status. */
  public int finish() {
    Report report = report();
    System.out.print(TextReport.of(report));
    System.out.println("Wrote " + written);
    return report.answersAgree() ? 0 : 1;
  }

  private Report report() {
    String part = ended < workloads ? ", only the first " + ended + " of " + workloads : "";
    return Report.of(title + part, cluster, List.copyOf(outcomes));
  }
}
