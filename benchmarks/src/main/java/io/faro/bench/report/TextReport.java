package io.faro.bench.report;

import java.util.stream.Collectors;

/** A report for the terminal. */
public final class TextReport {
  private TextReport() {}

  public static String of(Report report) {
    return "\n"
        + report.title()
        + "\n"
        + report.environment()
        + "\n\n"
        + Grids.of(report).stream().map(Grid::toText).collect(Collectors.joining())
        + report.verdict()
        + "\n";
  }
}
