package io.faro.bench.report;

import static io.faro.tools.report.TextTable.format;

import io.faro.bench.cluster.SetUp;
import io.faro.tools.report.BarChart;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.commons.lang3.StringUtils;
import picocli.CommandLine;

/** Draws the README's chart. */
@CommandLine.Command(
    name = "chart",
    description = "Print the total times in some JSON reports as one SVG image.")
public final class SpeedChart implements Callable<Integer> {
  private static final List<Map.Entry<SetUp, String>> DRAWN =
      List.of(
          Map.entry(SetUp.STOCK_LOCAL, "Stock Spark"),
          Map.entry(SetUp.FARO, "Faro"),
          Map.entry(SetUp.COMET, "Comet"),
          Map.entry(SetUp.COMET_FARO, "Comet with Faro"));

  @CommandLine.Parameters(
      arity = "1..*",
      paramLabel = "REPORT",
      description = "Of a benchmark with --setups stock-local,faro,comet,comet+faro.")
  List<Path> files = List.of();

  SpeedChart() {}

  @Override
  public Integer call() throws IOException {
    List<Report> reports = new ArrayList<>();
    for (Path file : files) {
      reports.add(Report.read(file, "; name the JSON file that one has written"));
    }
    System.out.print(draw(reports));
    return 0;
  }

  static String draw(List<Report> reports) {
    List<String> versions =
        reports.stream()
            .map(report -> StringUtils.substringBefore(report.environment(), ','))
            .distinct()
            .toList();
    if (versions.size() > 1) {
      throw new IllegalArgumentException("One chart cannot mix " + String.join(" and ", versions));
    }
    return BarChart.toSvg(
        "Total time on " + versions.get(0) + ". Shorter is faster.",
        reports.stream().map(SpeedChart::chart).toList());
  }

  private static BarChart chart(Report report) {
    if (!report.answersAgree()) {
      throw new IllegalArgumentException(report.title() + ": " + report.verdict());
    }
    double stock = seconds(report, SetUp.STOCK_LOCAL);
    List<BarChart.Bar> bars = new ArrayList<>();
    for (Map.Entry<SetUp, String> setUp : DRAWN) {
      double seconds = seconds(report, setUp.getKey());
      String figure =
          format("%,.0f s", seconds)
              + (setUp.getKey().isStock() ? "" : format(", %.1fx", stock / seconds));
      bars.add(
          new BarChart.Bar(
              setUp.getValue(), setUp.getKey().usesFaro(), seconds, seconds, seconds, figure));
    }
    return new BarChart(
        report.title() + ": " + report.results().size() / report.totals().size() + " queries",
        bars);
  }

  private static double seconds(Report report, SetUp setUp) {
    return report.totals().stream()
        .filter(total -> total.setUp() == setUp)
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    report.title() + " has not run on " + setUp + "; add that to its --setups"))
        .wallSeconds();
  }
}
