package io.faro.bench.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A table of text. */
public record TextTable(String caption, List<String> headings, List<List<String>> rows) {
  private static final Pattern FIGURE = Pattern.compile("[0-9.]+[x%]?|-");

  public TextTable(String caption, String... headings) {
    this(caption, List.of(headings), new ArrayList<>());
  }

  public static String format(String pattern, Object value) {
    return String.format(Locale.ROOT, pattern, value);
  }

  public void add(String... cells) {
    rows.add(List.of(cells));
  }

  boolean holdsFigures(int column) {
    return rows.stream().allMatch(row -> FIGURE.matcher(row.get(column)).matches());
  }

  /** In aligned columns, with an empty line after it. */
  public String toText() {
    List<List<String>> lines = Stream.concat(Stream.of(headings), rows.stream()).toList();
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
        .collect(Collectors.joining("\n", caption + "\n", "\n\n"));
  }
}
