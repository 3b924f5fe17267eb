package io.faro.bench.report;

import static io.faro.tools.report.TextTable.format;

import io.faro.bench.cluster.SetUp;
import io.faro.harness.Run;
import io.faro.tools.report.BarChart;
import io.faro.tools.report.Page;
import io.faro.tools.report.TextTable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A report for people. */
final class ReportPage {
  private ReportPage() {}

  static Page of(Report report) {
    Page page = new Page(report.title());
    page.lines(List.of(report.environment()));
    List<BarChart> charts = new ArrayList<>();
    report.results().stream()
        .collect(
            Collectors.groupingBy(
                result -> result.runs().workload(), LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (workload, results) -> {
              charts.add(chart(workload + ": wall time", results, Summary::wallSeconds));
              charts.add(chart(workload + ": executor CPU", results, Summary::cpuSeconds));
            });
    page.charts(charts);
    Stream.of(results(report), remoteCosts(report), servingCosts(report), totals(report))
        .forEach(page::table);
    page.lines(List.of(report.verdict()));
    return page;
  }

  private static BarChart chart(
      String caption, List<Summary> results, Function<Summary, Spread> measure) {
    List<BarChart.Bar> bars = new ArrayList<>();
    for (Summary result : results) {
      SetUp setUp = result.runs().setUp();
      Spread seconds = measure.apply(result);
      bars.add(
          new BarChart.Bar(
              setUp.toString(),
              setUp.usesFaro(),
              seconds.median(),
              seconds.least(),
              seconds.most(),
              format("%.2f s", seconds.median())));
    }
    return new BarChart(caption + ", as the median with the least and the most", bars);
  }

  private static TextTable results(Report report) {
    TextTable grid =
        new TextTable(
            "Medians of the reported runs. Gains are over the faster of stock-tcp and stock-local, for the remote set-ups over stock-tcp, and for comet+faro over comet.",
            "workload | set-up | first s | wall s | spread | CPU s | wall gain | CPU gain | rows shuffled | spilled MB | MB by path");
    for (Summary result : report.results()) {
      Summary.Gain gain = result.gain();
      grid.add(
          result.runs().workload(),
          result.runs().setUp().toString(),
          format("%.2f", result.runs().first().wallSeconds()),
          format("%.2f", result.wallSeconds().median()),
          result.runs().steady().size() == 1
              ? "-"
              : format("%.0f%%", 100 * result.wallSeconds().width()),
          format("%.2f", result.cpuSeconds().median()),
          gain == null ? "-" : format("%.2fx", gain.wall()),
          gain == null ? "-" : format("%.2fx", gain.cpu()),
          format("%.0f", result.total(Run.WRITTEN_RECORDS) / result.runs().steady().size()),
          format("%.0f", result.total(Run.SPILLED_BYTES) / 1e6 / result.runs().steady().size()),
          result.bytesByPath().entrySet().stream()
              .filter(path -> path.getValue() > 0 || path.getKey().equals("tcp"))
              .map(path -> path.getKey() + format(" %.1f", path.getValue() / 1e6))
              .collect(Collectors.joining(", ")));
    }
    return grid;
  }

  private static TextTable remoteCosts(Report report) {
    TextTable grid =
        new TextTable(
            "READ and WRITE, for each task and shuffle that used them.",
            "workload | set-up | blocks | MB | round trips | work requests a block | owner CPU ms");
    for (Summary result : report.results()) {
      double readers = result.total("remote.readers");
      double blocks = result.total("read.blocks") + result.total("write.blocks");
      if (readers > 0) {
        grid.add(
            result.runs().workload(),
            result.runs().setUp().toString(),
            format("%.0f", blocks / readers),
            format(
                "%.2f", (result.total("read.bytes") + result.total("write.bytes")) / 1e6 / readers),
            format("%.1f", result.total("remote.roundTrips") / readers),
            format("%.2f", result.total("remote.workRequests") / blocks),
            format("%.2f", result.total("remote.ownerCpuNanos") / 1e6 / readers));
      }
    }
    return grid;
  }

  private static TextTable servingCosts(Report report) {
    TextTable grid =
        new TextTable(
            "What owners spend on the blocks that others fetch: Netty's server threads, or Faro's own.",
            "workload | set-up | GB fetched | owner CPU s/GB");
    for (Summary result : report.results()) {
      double bytes = result.total(Run.REMOTE_BYTES);
      SetUp setUp = result.runs().setUp();
      if (bytes > 0 && (setUp == SetUp.STOCK_TCP || setUp.isRemote())) {
        grid.add(
            result.runs().workload(),
            setUp.toString(),
            format("%.2f", bytes / 1e9 / result.runs().steady().size()),
            format("%.3f", result.total(Run.SERVING_NANOS) / bytes));
      }
    }
    return grid;
  }

  private static TextTable totals(Report report) {
    TextTable grid =
        new TextTable(
            "Sums over all workloads, and geometric means of the gains.",
            "set-up | first s | wall s | CPU s | first gain | wall gain | CPU gain | Faro's start ms | slower beyond spread");
    boolean hasSpread =
        report.results().stream().allMatch(result -> result.runs().steady().size() > 1);
    for (Report.Total total : report.totals()) {
      Report.MeanGain gain = total.gain();
      OptionalDouble startMs =
          report.results().stream()
              .filter(result -> result.runs().setUp() == total.setUp())
              .map(result -> result.runs().first())
              .filter(run -> run.counter("start.executors") > 0)
              .mapToDouble(run -> run.counter("start.nanos") / 1e6 / run.counter("start.executors"))
              .average();
      grid.add(
          total.setUp().toString(),
          format("%.1f", total.firstRunSeconds()),
          format("%.1f", total.wallSeconds()),
          format("%.1f", total.cpuSeconds()),
          gain == null ? "-" : format("%.2fx", gain.firstRun()),
          gain == null ? "-" : format("%.2fx", gain.wall()),
          gain == null ? "-" : format("%.2fx", gain.cpu()),
          startMs.isEmpty() ? "-" : format("%.0f", startMs.getAsDouble()),
          gain == null || !hasSpread
              ? "-"
              : total.slower().isEmpty() ? "none" : String.join(" ", total.slower()));
    }
    return grid;
  }
}
