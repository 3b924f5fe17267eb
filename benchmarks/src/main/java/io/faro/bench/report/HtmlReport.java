package io.faro.bench.report;

import static io.faro.bench.report.TextTable.format;
import static org.apache.commons.text.StringEscapeUtils.escapeHtml4;

import io.faro.bench.cluster.SetUp;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A report as one page that needs no script and no network. */
public final class HtmlReport {
  private static final String HEAD =
      """
      <!doctype html>
      <html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
      <style>
      :root { color-scheme: light dark; font: 15px system-ui, sans-serif }
      body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
      .charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%), 1fr)); gap: 1rem 2rem }
      figure { margin: 0 } figcaption, caption { font-weight: 600; text-align: left; padding: .5rem 0 }
      svg text { font-size: 13px; fill: currentColor } svg line { stroke: currentColor }
      .stock { fill: #8a8f98 } .faro { fill: #2b7bd6 }
      .scroll { overflow-x: auto; margin: 1.5rem 0 } table { border-collapse: collapse; white-space: nowrap }
      th, td { padding: .2rem .6rem; text-align: left; border-bottom: 1px solid #8884 }
      .figure { text-align: right; font-variant-numeric: tabular-nums }
      </style>
      """;
  private static final int ROW_HEIGHT = 24;
  private static final int LABEL_WIDTH = 125;
  private static final int BAR_WIDTH = 300;

  private HtmlReport() {}

  public static String of(Report report) {
    StringBuilder page = new StringBuilder(HEAD);
    String title = escapeHtml4(report.title());
    page.append(
        "<title>%s</title>\n<h1>%s</h1>\n<p>%s</p>\n<p><strong>%s</strong></p>\n"
            .formatted(
                title, title, escapeHtml4(report.environment()), escapeHtml4(report.verdict())));
    page.append(
        "<p>Bars are medians in steady state, and shorter is better. Lines run from the least to the most.</p>\n<div class=\"charts\">\n");
    report.results().stream()
        .collect(
            Collectors.groupingBy(
                result -> result.runs().workload(), LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (workload, results) -> {
              chart(page, workload + ": wall time", results, Summary::wallSeconds);
              chart(page, workload + ": executor CPU", results, Summary::cpuSeconds);
            });
    page.append("</div>\n");
    ReportTables.of(report).forEach(grid -> table(page, grid));
    return page.append("</html>\n").toString();
  }

  private static void chart(
      StringBuilder page,
      String caption,
      List<Summary> results,
      Function<Summary, Spread> measure) {
    double unit =
        BAR_WIDTH
            / Math.max(
                1e-9, results.stream().map(measure).mapToDouble(Spread::most).max().orElseThrow());
    page.append(
        "<figure><figcaption>%s</figcaption><svg role=\"img\" aria-label=\"%1$s\" viewBox=\"0 0 500 %s\">\n"
            .formatted(escapeHtml4(caption), results.size() * ROW_HEIGHT));
    for (int i = 0; i < results.size(); i++) {
      SetUp setUp = results.get(i).runs().setUp();
      Spread spread = measure.apply(results.get(i));
      page.append(
          String.format(
              Locale.ROOT,
              "<g transform=\"translate(%d %d)\"><text x=\"-8\" y=\"14\" text-anchor=\"end\">%s</text><rect class=\"%s\" width=\"%.1f\" height=\"18\"/>"
                  + "<line x1=\"%.1f\" x2=\"%.1f\" y1=\"9\" y2=\"9\"/><text x=\"%.1f\" y=\"14\">%s</text></g>\n",
              LABEL_WIDTH,
              i * ROW_HEIGHT,
              setUp,
              setUp.usesFaro() ? "faro" : "stock",
              unit * spread.median(),
              unit * spread.least(),
              unit * spread.most(),
              unit * spread.most() + 6,
              format("%.2f s", spread.median())));
    }
    page.append("</svg></figure>\n");
  }

  private static void table(StringBuilder page, TextTable grid) {
    page.append("<div class=\"scroll\"><table><caption>")
        .append(escapeHtml4(grid.caption()))
        .append("</caption>\n");
    row(page, grid, "th", grid.headings());
    grid.rows().forEach(cells -> row(page, grid, "td", cells));
    page.append("</table></div>\n");
  }

  private static void row(StringBuilder page, TextTable grid, String tag, List<String> cells) {
    page.append("<tr>");
    for (int i = 0; i < cells.size(); i++) {
      page.append(
          "<%s%s>%s</%1$s>"
              .formatted(
                  tag, grid.holdsFigures(i) ? " class=\"figure\"" : "", escapeHtml4(cells.get(i))));
    }
    page.append("</tr>\n");
  }
}
