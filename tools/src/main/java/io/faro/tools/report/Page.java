package io.faro.tools.report;

import io.faro.spark.ui.Html;
import java.util.ArrayList;
import java.util.List;

/**
 * A result for people, both as text and as one HTML page that needs no script and no network. Only
 * the page has the charts.
 */
public final class Page {
  private static final String HEAD =
      """
      <!doctype html>
      <html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
      <style>
      :root { color-scheme: light dark; font: 15px system-ui, sans-serif }
      body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
      .charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%%), 1fr)); gap: 1rem 2rem }
      figure { margin: 0 } figcaption, caption { font-weight: 600; text-align: left; padding: .5rem 0 }
      svg text { font-size: 13px; fill: currentColor } svg line { stroke: currentColor }
      %s
      .scroll { overflow-x: auto; margin: 1.5rem 0 } table { border-collapse: collapse }
      th, td { padding: .2rem .6rem; text-align: left; vertical-align: top; border-bottom: 1px solid #8884 }
      .figure { text-align: right; font-variant-numeric: tabular-nums } td { white-space: nowrap }
      td.long { white-space: normal; overflow-wrap: anywhere; min-width: 8rem } p, li { overflow-wrap: anywhere }
      </style>
      """
          .formatted(BarChart.COLOURS);

  private final String title;
  private final StringBuilder text = new StringBuilder();
  private final List<Html> html = new ArrayList<>();

  public Page(String title) {
    this.title = title;
  }

  /** Each line is a paragraph of the HTML. */
  public void lines(List<String> lines) {
    for (String line : lines) {
      text.append(Terminal.safe(line)).append('\n');
      html.add(Html.text(line).in("p"));
    }
    text.append(lines.isEmpty() ? "" : "\n");
  }

  /** Nothing if there are no items. */
  public void list(String heading, List<String> items) {
    if (!items.isEmpty()) {
      text.append(heading).append('\n');
      items.forEach(item -> text.append("- ").append(Terminal.safe(item)).append('\n'));
      text.append('\n');
      html.add(Html.text(heading).in("h3"));
      html.add(Html.all(items.stream().map(item -> Html.text(item).in("li")).toList()).in("ul"));
    }
  }

  /** Nothing if it has no rows. */
  public void table(TextTable table) {
    if (!table.rows().isEmpty()) {
      text.append(table.toText());
      html.add(table.toHtml());
    }
  }

  public void charts(List<BarChart> charts) {
    html.add(
        new Html(
            "<div class=\"charts\">\n"
                + Html.all(charts.stream().map(BarChart::toHtml).toList()).markup()
                + "</div>\n"));
  }

  public String toText() {
    return text.toString().stripTrailing();
  }

  public String toHtml() {
    Html name = Html.text(title);
    return HEAD
        + name.in("title").markup()
        + name.in("h1").markup()
        + Html.all(html).markup()
        + "</html>\n";
  }
}
