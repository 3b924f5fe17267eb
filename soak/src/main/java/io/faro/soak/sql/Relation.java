package io.faro.soak.sql;

import java.util.List;
import java.util.stream.Collectors;

/** A table or a query, as text that may follow {@code FROM}. */
record Relation(String sql, List<Column> columns) {
  record Column(String name, SqlType type) {}

  String names() {
    return columns.stream().map(Column::name).collect(Collectors.joining(", "));
  }
}
