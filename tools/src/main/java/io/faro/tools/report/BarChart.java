package io.faro.tools.report;

import io.faro.spark.ui.Html;
import java.util.List;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;

/** Horizontal bars, for an {@link Page}. */
public record BarChart(String caption, List<Bar> bars) {
  private static final int ROW_HEIGHT = 24;
  private static final int LABEL_WIDTH = 150;
  private static final int LABEL_CHARACTERS = 20;
  private static final int BAR_WIDTH = 275;

  /** A line across it runs from {@code least} to {@code most}, and the figure stands after that. */
  public record Bar(
      String label, boolean isFaro, double value, double least, double most, String figure) {}

  Html toHtml() {
    double unit = BAR_WIDTH / Math.max(1e-9, bars.stream().mapToDouble(Bar::most).max().orElse(0));
    StringBuilder chart =
        new StringBuilder(
            "<figure><figcaption>%s</figcaption><svg role=\"img\" aria-label=\"%1$s\" viewBox=\"0 0 500 %s\">\n"
                .formatted(Html.text(caption).markup(), bars.size() * ROW_HEIGHT));
    for (int i = 0; i < bars.size(); i++) {
      Bar bar = bars.get(i);
      chart.append(
          String.format(
              Locale.ROOT,
              "<g transform=\"translate(%d %d)\">%s<text x=\"-8\" y=\"14\" text-anchor=\"end\">%s</text><rect class=\"%s\" width=\"%.1f\" height=\"18\"/>"
                  + "<line x1=\"%.1f\" x2=\"%.1f\" y1=\"9\" y2=\"9\"/><text x=\"%.1f\" y=\"14\">%s</text></g>\n",
              LABEL_WIDTH,
              i * ROW_HEIGHT,
              Html.text(bar.label()).in("title").markup(),
              Html.text(StringUtils.abbreviate(bar.label(), LABEL_CHARACTERS)).markup(),
              bar.isFaro() ? "faro" : "stock",
              unit * bar.value(),
              unit * bar.least(),
              unit * bar.most(),
              unit * bar.most() + 6,
              Html.text(bar.figure()).markup()));
    }
    return new Html(chart.append("</svg></figure>\n").toString());
  }
}
