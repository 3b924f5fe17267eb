package io.faro.bench.app;

import com.google.common.collect.Iterators;
import io.trino.tpcds.Results;
import io.trino.tpcds.Scaling;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A table of TPC-DS. */
record TpcdsRows(Table table, double scale) implements GeneratedTable {
  /** The generator splits no table that has fewer. */
  private static final long UNITS_PER_CHUNK = 1_000_000;

  private static final int ROWS_PER_ORDER = 12;

  /** The queries know these columns by other names than the generator does. */
  private static final Map<String, String> RENAMED =
      Map.of(
          "c_last_review_date_sk", "c_last_review_date", "p_response_targe", "p_response_target");

  @Override
  public String name() {
    return table.getName();
  }

  @Override
  public Map<String, String> columns() {
    Map<String, String> types = new LinkedHashMap<>();
    for (Column column : table.getColumns()) {
      types.put(RENAMED.getOrDefault(column.getName(), column.getName()), sqlType(column));
    }
    return types;
  }

  /** A fact table's first column is its date. */
  @Override
  public Optional<String> date() {
    return Optional.of(table.getColumns()[0].getName())
        .filter(first -> first.endsWith("_date_sk") && table != Table.DATE_DIM);
  }

  private long units() {
    return new Scaling(scale).getRowCount(table.isChild() ? table.getParent() : table);
  }

  @Override
  public long size() {
    return units() * (table.hasChild() || table.isChild() ? ROWS_PER_ORDER : 1);
  }

  @Override
  public int chunks() {
    return (int) Math.max(1, units() / UNITS_PER_CHUNK);
  }

  @Override
  public Iterator<List<String>> rows(int chunk) {
    Session whole = Session.getDefaultSession().withScale(scale).withTable(table);
    Results part =
        Results.constructResults(table, whole.withParallelism(chunks()).withChunkNumber(chunk));
    return Iterators.transform(part.iterator(), both -> both.get(0));
  }

  /** As in Spark's own TPC-DS schema, surrogate keys are ints and only order numbers are longs. */
  private static String sqlType(Column column) {
    ColumnType type = column.getType();
    return switch (type.getBase()) {
      case IDENTIFIER -> column.getName().endsWith("_number") ? "bigint" : "int";
      case INTEGER -> "int";
      case DATE -> "date";
      case DECIMAL ->
          "decimal(%s,%s)"
              .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
      case VARCHAR, CHAR, TIME -> "string";
    };
  }
}
