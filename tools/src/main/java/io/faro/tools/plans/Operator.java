package io.faro.tools.plans;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * What is needed of one node of a physical plan.
 *
 * @param name for one of Comet's, that of Spark's operator which it replaces
 * @param text the start of its line in the plan
 * @param location a hash of where it reads, or 0
 * @param counters the ids of the accumulators that count its rows, by their names
 * @param children its inputs, and then its subqueries
 */
record Operator(
    String name, String text, int location, Map<String, Long> counters, List<Operator> children) {
  static final String OUTPUT_ROWS = "number of output rows";
  static final String WRITTEN_ROWS = "shuffle records written";
  static final String READ_ROWS = "records read";
  private static final String OUTPUT_OF_COMETS_JOIN = "Number of rows produced";
  static final Set<String> COUNTERS =
      Set.of(OUTPUT_ROWS, WRITTEN_ROWS, READ_ROWS, OUTPUT_OF_COMETS_JOIN);

  private static final int TEXT_CHARACTERS = 4000;
  private static final Pattern COMET = Pattern.compile("^Comet(Native|Columnar(?=Exchange))?");
  private static final Pattern COLUMN_AND_LOCATION =
      Pattern.compile("Comet\\w*Scan \\w+ \\[(\\w{0,2}).*Location: \\w+(.*?), PartitionFilters");
  private static final Pattern JOIN_TYPE =
      Pattern.compile(
          "\\], (Inner|Cross|LeftOuter|RightOuter|FullOuter|LeftSemi|LeftAnti|ExistenceJoin)");

  private static final Pattern JOIN_CONDITION = Pattern.compile(JOIN_TYPE.pattern() + ", .*#\\d");

  static Operator of(JsonNode info) {
    Map<String, Long> counters = new HashMap<>();
    for (JsonNode metric : info.path("metrics")) {
      String name = metric.path("name").asText();
      if (COUNTERS.contains(name)) {
        counters.put(
            name.equals(OUTPUT_OF_COMETS_JOIN) ? OUTPUT_ROWS : name,
            metric.path("accumulatorId").asLong());
      }
    }
    List<Operator> children = new ArrayList<>();
    for (JsonNode child : info.path("children")) {
      children.add(of(child));
    }
    return new Operator(
        COMET.matcher(info.path("nodeName").asText()).replaceFirst("").strip(),
        StringUtils.left(info.path("simpleString").asText(), TEXT_CHARACTERS),
        locationOf(info).hashCode(),
        counters,
        children);
  }

  private static String locationOf(JsonNode info) {
    // Comet's scans name it only in their line, where it is cut short, so a column helps to tell
    // tables apart.
    Matcher inLine = COLUMN_AND_LOCATION.matcher(info.path("simpleString").asText());
    String location =
        info.at("/metadata/Location")
            .asText(inLine.lookingAt() ? " " + inLine.group(1) + inLine.group(2) : "");
    // It starts with the class that lists the files, which is another for a filter's source.
    return location.replaceFirst("^\\w+", "");
  }

  /** Without its subqueries, and without the plan that has filled a cache. */
  List<Operator> inputs() {
    return isScan()
        ? List.of()
        : children.stream().filter(child -> !child.name.contains("Subquery")).toList();
  }

  /** Itself and its inputs at any depth. */
  List<Operator> subtree() {
    List<Operator> all = new ArrayList<>(List.of(this));
    for (int i = 0; i < all.size(); i++) {
      all.addAll(all.get(i).inputs());
    }
    return all;
  }

  Stream<Operator> scans() {
    return subtree().stream().filter(Operator::isScan);
  }

  boolean isScan() {
    return name.contains("Scan") || name.equals("Range");
  }

  boolean isShuffle() {
    return counters.containsKey(WRITTEN_ROWS);
  }

  boolean isAggregate() {
    return name.endsWith("Aggregate");
  }

  /** Empty unless it joins on keys. */
  String joinType() {
    if (!name.contains("HashJoin") && !name.contains("MergeJoin")) {
      return "";
    }
    Matcher type = JOIN_TYPE.matcher(text);
    return type.find() ? type.group(1) : "";
  }

  /** Whether a join asks for more than equal keys. */
  boolean hasJoinCondition() {
    return JOIN_CONDITION.matcher(text).find();
  }

  /** What stands in its first square brackets: a scan's columns, or the keys of a join. */
  String firstList() {
    return StringUtils.defaultString(StringUtils.substringBetween(text, "[", "]"));
  }

  List<String> columnNames() {
    return List.of(firstList().replaceAll("#\\d+L?", "").split(",", -1));
  }

  /** How many columns that list names. */
  int width() {
    return Math.max(1, StringUtils.countMatches(firstList(), '#'));
  }

  /**
   * The accumulators whose sum is the number of rows that it gives.
   *
   * @param ofShuffle which of a shuffle's two counters to take
   */
  List<Long> rowCounters(String ofShuffle) {
    Long own = counters.get(isShuffle() ? ofShuffle : OUTPUT_ROWS);
    // The others pass their rows on. Tasks do not count those of a broadcast.
    if (own != null
        && (isShuffle()
            || isScan()
            || isAggregate()
            || name.matches(".*Join.*|Filter|Expand|Generate|WindowGroupLimit"))) {
      return List.of(own);
    }
    return inputs().stream()
        .limit(name.equals("Union") ? Long.MAX_VALUE : 1)
        .flatMap(input -> input.rowCounters(ofShuffle).stream())
        .toList();
  }
}
