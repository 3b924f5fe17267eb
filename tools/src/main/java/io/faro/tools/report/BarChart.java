package io.faro.tools.report;

import io.faro.spark.ui.Html;
import java.util.List;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;

/** Horizontal bars, for a {@link Page} or an image. */
public record BarChart(String caption, List<Bar> bars) {
  static final String COLOURS = ".stock { fill: #8a8f98 } .faro { fill: #2b7bd6 }";

  private static final int WIDTH = 500;
  private static final int ROW_HEIGHT = 24;
  private static final int LABEL_WIDTH = 150;
  private static final int LABEL_CHARACTERS = 20;
  private static final int BAR_WIDTH = 275;

  /** A line across it runs from {@code least} to {@code most}, and the figure stands after that. */
  public record Bar(
      String label, boolean isFaro, double value, double least, double most, String figure) {
    /** Of a single run, which is named in its figure. */
    public static Bar ofSeconds(String label, boolean isFaro, String run, double seconds) {
      return new Bar(
          label, isFaro, seconds, seconds, seconds, run + TextTable.format(": %,.1f", seconds));
    }
  }

  Html toHtml() {
    return new Html(
        "<figure><figcaption>%s</figcaption><svg role=\"img\" aria-label=\"%1$s\" viewBox=\"0 0 %s %s\">\n%s</svg></figure>\n"
            .formatted(Html.text(caption).markup(), WIDTH, bars.size() * ROW_HEIGHT, rows()));
  }

  /** One image file, with the charts below each other. Each has a scale of its own. */
  public static String toSvg(String title, List<BarChart> charts) {
    StringBuilder parts = new StringBuilder(heading(title, ROW_HEIGHT));
    int y = ROW_HEIGHT;
    for (BarChart chart : charts) {
      y += ROW_HEIGHT * 3 / 2;
      parts
          .append(heading(chart.caption(), y))
          .append(
              "<g transform=\"translate(0 %s)\">\n%s</g>\n"
                  .formatted(y + ROW_HEIGHT / 3, chart.rows()));
      y += chart.bars().size() * ROW_HEIGHT;
    }
    return """
        <svg xmlns="http://www.w3.org/2000/svg" role="img" width="%1$s" viewBox="0 0 %1$s %2$s" font-family="sans-serif" font-size="13">
        <style>%3$s</style><rect width="100%%" height="100%%" fill="white"/>
        %4$s</svg>
        """
        .formatted(WIDTH + LABEL_WIDTH / 2, y + ROW_HEIGHT, COLOURS, parts);
  }

  private static String heading(String text, int y) {
    return "<text x=\"12\" y=\"%s\" font-weight=\"bold\">%s</text>\n"
        .formatted(y, Html.text(text).markup());
  }

  private String rows() {
    double unit = BAR_WIDTH / Math.max(1e-9, bars.stream().mapToDouble(Bar::most).max().orElse(0));
    StringBuilder chart = new StringBuilder();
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
    return chart.toString();
  }
}
