package io.faro.tools.report;

import io.faro.spark.ui.Html;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** A table of text. In a terminal, users' names for things are shortened. */
public record TextTable(String caption, List<String> headings, List<List<String>> rows) {
  private static final Set<String> HEADINGS_OF_NAMES = Set.of("application", "query", "id");
  private static final int NAME_CHARACTERS = 40;
  private static final int LONG_CHARACTERS = 20;
  private static final Pattern FIGURE = Pattern.compile("[0-9.,]+([x%]| [KMGTP]?i?B)?|-");

  /** The headings have {@code " | "} between them. */
  public TextTable(String caption, String headings) {
    this(caption, List.of(headings.split(" \\| ", -1)), new ArrayList<>());
  }

  public static String format(String pattern, Object value) {
    return String.format(Locale.ROOT, pattern, value);
  }

  /** The end of a call site names its file and line. */
  public static String shortened(String name) {
    return StringUtils.abbreviateMiddle(name, "...", NAME_CHARACTERS);
  }

  public void add(String... cells) {
    rows.add(List.of(cells));
  }

  private boolean holdsFigures(int column) {
    return rows.stream().allMatch(row -> FIGURE.matcher(row.get(column)).matches());
  }

  private boolean holdsLongText(int column) {
    return rows.stream().anyMatch(row -> row.get(column).length() > LONG_CHARACTERS);
  }

  /** In aligned columns, with an empty line after it. */
  public String toText() {
    List<List<String>> lines =
        Stream.concat(Stream.of(headings), rows.stream())
            .map(
                line ->
                    IntStream.range(0, line.size())
                        .mapToObj(
                            i ->
                                Terminal.safe(
                                    HEADINGS_OF_NAMES.contains(headings.get(i))
                                        ? shortened(line.get(i))
                                        : line.get(i)))
                        .toList())
            .toList();
    StringJoiner pattern = new StringJoiner("  ");
    for (int i = 0; i < headings.size(); i++) {
      int column = i;
      pattern.add(
          (holdsFigures(column) ? "%" : "%-")
              + lines.stream().mapToInt(line -> line.get(column).length()).max().orElseThrow()
              + "s");
    }
    return lines.stream()
        .map(line -> pattern.toString().formatted(line.toArray()).stripTrailing())
        .collect(Collectors.joining("\n", Terminal.safe(caption) + "\n", "\n\n"));
  }

  Html toHtml() {
    StringBuilder table = new StringBuilder("<div class=\"scroll\"><table>");
    table.append(Html.text(caption).in("caption").markup());
    List<String> styles =
        IntStream.range(0, headings.size())
            .mapToObj(
                i ->
                    holdsFigures(i)
                        ? " class=\"figure\""
                        : holdsLongText(i) ? " class=\"long\"" : "")
            .toList();
    appendRow(table, "th", styles, headings);
    rows.forEach(cells -> appendRow(table, "td", styles, cells));
    return new Html(table.append("</table></div>\n").toString());
  }

  private static void appendRow(
      StringBuilder table, String tag, List<String> styles, List<String> cells) {
    table.append("<tr>");
    for (int i = 0; i < cells.size(); i++) {
      table.append(
          "<%s%s>%s</%1$s>".formatted(tag, styles.get(i), Html.text(cells.get(i)).markup()));
    }
    table.append("</tr>\n");
  }
}
