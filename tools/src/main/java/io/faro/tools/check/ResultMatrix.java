package io.faro.tools.check;

import io.faro.spark.driver.PeerInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The results as text: a row for each reader, and a column for each owner. */
final class ResultMatrix {

  private static final int CELL_WIDTH = 28;

  private ResultMatrix() {}

  static String of(List<PairResult> results) {
    Map<String, List<PairResult>> rows =
        results.stream()
            .collect(
                Collectors.groupingBy(
                    PairResult::reader,
                    () -> new TreeMap<>(PeerInfo.ID_ORDER),
                    Collectors.toList()));
    // Of a large cluster only a band is measured, so each cell names its owner.
    boolean whole = rows.size() <= CheckTask.MAX_ROUNDS + 1;
    List<String> lines = new ArrayList<>();
    lines.add(
        cell("reader \\ owner")
            + (whole
                ? rows.keySet().stream().map(ResultMatrix::cell).collect(Collectors.joining())
                : ""));
    rows.forEach(
        (reader, own) -> {
          StringBuilder line = new StringBuilder(cell(reader + " on " + own.get(0).readersHost()));
          if (whole) {
            for (String owner : rows.keySet()) {
              line.append(
                  cell(
                      own.stream()
                          .filter(result -> result.owner().equals(owner))
                          .map(ResultMatrix::outcome)
                          .findFirst()
                          .orElse("-")));
            }
          } else {
            own.forEach(result -> line.append(cell(result.owner() + ": " + outcome(result))));
          }
          lines.add(line.toString());
        });
    results.stream()
        .filter(result -> result.path().equals(PairResult.TCP))
        .collect(Collectors.groupingBy(PairResult::detail, TreeMap::new, Collectors.toList()))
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

  private static String outcome(PairResult result) {
    return result.path().equals(PairResult.TCP)
        ? PairResult.TCP
        : result.path() + " " + result.detail();
  }

  private static String cell(String text) {
    return text + " ".repeat(Math.max(2, CELL_WIDTH - text.length()));
  }
}
