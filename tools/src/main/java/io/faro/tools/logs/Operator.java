package io.faro.tools.logs;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What is needed of one node of a physical plan.
 *
 * @param joinType empty unless it joins on keys
 * @param location a hash of where it reads, or 0
 * @param metrics the ids of its accumulators, by their names
 * @param children its inputs, and then its subqueries
 */
record Operator(
    String name,
    String joinType,
    int location,
    Map<String, Long> metrics,
    List<Operator> children) {
  static final String OUTPUT_ROWS = "number of output rows";
  static final String WRITTEN_ROWS = "shuffle records written";
  static final String READ_ROWS = "records read";
  static final String SORT_MS = "sort time";
  static final Set<String> METRICS = Set.of(OUTPUT_ROWS, WRITTEN_ROWS, READ_ROWS, SORT_MS);

  private static final Pattern KEYED_JOIN =
      Pattern.compile("SortMergeJoin|ShuffledHashJoin|BroadcastHashJoin");
  private static final Pattern JOIN_TYPE =
      Pattern.compile("\\], (Inner|Cross|LeftOuter|RightOuter|LeftSemi|LeftAnti|ExistenceJoin)");

  static Operator of(JsonNode info) {
    String name = info.path("nodeName").asText();
    Matcher type = JOIN_TYPE.matcher(info.path("simpleString").asText());
    Map<String, Long> metrics = new HashMap<>();
    for (JsonNode metric : info.path("metrics")) {
      if (METRICS.contains(metric.path("name").asText())) {
        metrics.put(metric.path("name").asText(), metric.path("accumulatorId").asLong());
      }
    }
    List<Operator> children = new ArrayList<>();
    for (JsonNode child : info.path("children")) {
      children.add(of(child));
    }
    return new Operator(
        name,
        KEYED_JOIN.matcher(name).lookingAt() && type.find() ? type.group(1) : "",
        // It starts with the class that lists the files, which is another for a filter's source.
        info.path("metadata").path("Location").asText().replaceFirst("^\\w+", "").hashCode(),
        metrics,
        children);
  }

  void visit(Consumer<Operator> visitor) {
    visitor.accept(this);
    for (Operator child : children) {
      child.visit(visitor);
    }
  }
}
