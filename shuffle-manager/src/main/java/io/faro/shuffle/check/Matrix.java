package io.faro.shuffle.check;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The visits as text: a row for each reader, and a column for each owner. */
final class Matrix {
  static final Comparator<String> BY_NUMBER =
      Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder());

  private static final int CELL_WIDTH = 28;

  private Matrix() {}

  static String of(List<Visit> visits) {
    Map<String, List<Visit>> rows =
        visits.stream()
            .collect(
                Collectors.groupingBy(
                    Visit::reader, () -> new TreeMap<>(BY_NUMBER), Collectors.toList()));
    // Of a large cluster only a band is measured, so each cell names its owner.
    boolean whole = rows.size() <= Visits.MAX_ROUNDS + 1;
    List<String> lines = new ArrayList<>();
    lines.add(
        cell("reader \\ owner")
            + (whole
                ? rows.keySet().stream().map(Matrix::cell).collect(Collectors.joining())
                : ""));
    rows.forEach(
        (reader, own) -> {
          StringBuilder line = new StringBuilder(cell(reader + " on " + own.get(0).readersHost()));
          if (whole) {
            for (String owner : rows.keySet()) {
              line.append(
                  cell(
                      own.stream()
                          .filter(visit -> visit.owner().equals(owner))
                          .map(Matrix::outcome)
                          .findFirst()
                          .orElse("-")));
            }
          } else {
            own.forEach(visit -> line.append(cell(visit.owner() + ": " + outcome(visit))));
          }
          lines.add(line.toString());
        });
    visits.stream()
        .filter(visit -> visit.path().equals(Visit.TCP))
        .collect(Collectors.groupingBy(Visit::detail, TreeMap::new, Collectors.toList()))
        .forEach(
            (why, pairs) ->
                lines.add(
                    "tcp for "
                        + pairs.size()
                        + " pairs, such as "
                        + pairs.get(0).reader()
                        + " from "
                        + pairs.get(0).owner()
                        + ". "
                        + why));
    return lines.stream()
        .map(line -> line.replaceAll("\\p{Cc}", " ").stripTrailing())
        .collect(Collectors.joining("\n"));
  }

  private static String outcome(Visit visit) {
    return visit.path().equals(Visit.TCP) ? Visit.TCP : visit.path() + " " + visit.detail();
  }

  private static String cell(String text) {
    return text + " ".repeat(Math.max(2, CELL_WIDTH - text.length()));
  }
}
