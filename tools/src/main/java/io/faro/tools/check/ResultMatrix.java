package io.faro.tools.check;

import io.faro.spark.driver.PeerInfo;
import io.faro.tools.report.Terminal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The results as text: a row for each reader, and a column for each owner. */
final class ResultMatrix {

  private static final int CELL_WIDTH = 28;

  private ResultMatrix() {}

  static String of(List<PairResult> results) {
    Map<String, List<PairResult>> rows = new TreeMap<>(PeerInfo.ID_ORDER);
    rows.putAll(results.stream().collect(Collectors.groupingBy(PairResult::reader)));
    // Of a large cluster only a band is measured, so each cell names its owner.
    boolean whole = rows.size() <= CheckTask.MAX_ROUNDS + 1;
    List<String> lines = new ArrayList<>();
    lines.add(line("reader \\ owner", whole ? rows.keySet().stream() : Stream.empty()));
    for (List<PairResult> own : rows.values()) {
      Map<String, String> byOwner = new LinkedHashMap<>();
      own.forEach(result -> byOwner.putIfAbsent(result.owner(), outcome(result)));
      Stream<String> cells =
          whole
              ? rows.keySet().stream().map(owner -> byOwner.getOrDefault(owner, "-"))
              : own.stream().map(result -> result.owner() + ": " + outcome(result));
      lines.add(line(own.get(0).reader() + " on " + own.get(0).readersHost(), cells));
    }
    Map<String, List<PairResult>> byCause =
        results.stream()
            .filter(result -> result.path().equals(PairResult.TCP))
            .collect(Collectors.groupingBy(PairResult::detail, TreeMap::new, Collectors.toList()));
    for (List<PairResult> pairs : byCause.values()) {
      PairResult one = pairs.get(0);
      lines.add(
          "tcp for %s pairs, such as %s from %s. %s"
              .formatted(pairs.size(), one.reader(), one.owner(), one.detail()));
    }
    return lines.stream().map(Terminal::flat).collect(Collectors.joining("\n"));
  }

  private static String outcome(PairResult result) {
    return result.path().equals(PairResult.TCP)
        ? PairResult.TCP
        : result.path() + " " + result.detail();
  }

  private static String line(String first, Stream<String> cells) {
    return Stream.concat(Stream.of(first), cells)
        .map(text -> text + " ".repeat(Math.max(2, CELL_WIDTH - text.length())))
        .collect(Collectors.joining())
        .stripTrailing();
  }
}
