package io.faro.tools.plans;

import com.fasterxml.jackson.annotation.JsonValue;

/** The kinds of task time that Faro can reduce. Each moment counts in one at most. */
public enum Work {
  DROPPED_ROWS("droppedRows", "on rows that joins dropped"),
  /** What filters would add. It alone overlaps the other kinds. */
  SECOND_SCANS("secondScans", "in scans that filters would repeat"),
  GROUPED_ROWS("groupedRows", "on rows that could be grouped before a join"),
  REPEATED_SCANS("repeatedScans", "in repeated scans"),
  SHUFFLE("shuffle", "in shuffle"),
  MAP_TASKS("mapTasks", "in setting up map tasks"),
  SORTS("sorts", "in sorts"),
  AGGREGATES("aggregates", "in aggregates"),
  WINDOWS("windows", "in windows");

  private final String id;
  private final String words;

  Work(String id, String words) {
    this.id = id;
    this.words = words;
  }

  @JsonValue
  public String id() {
    return id;
  }

  /** They follow a share, such as "30%". */
  public String words() {
    return words;
  }
}
