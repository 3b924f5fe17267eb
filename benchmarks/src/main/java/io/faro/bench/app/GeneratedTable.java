package io.faro.bench.app;

import io.faro.harness.Suite;
import io.trino.tpcds.Table;
import io.trino.tpch.TpchTable;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A table of one of Trino's generators, at some scale. */
public interface GeneratedTable extends Serializable {
  static List<GeneratedTable> all(Suite suite, double scale) {
    return switch (suite) {
      case TPCDS ->
          Table.getBaseTables().stream()
              .<GeneratedTable>map(table -> new TpcdsRows(table, scale))
              .toList();
      case ETL, OPERATORS ->
          EtlRows.NAMES.stream().<GeneratedTable>map(name -> new EtlRows(name, scale)).toList();
      case TPCH ->
          TpchTable.getTables().stream()
              .<GeneratedTable>map(table -> new TpchRows(table.getTableName(), scale))
              .toList();
    };
  }

  String name();

  /** Each column's type in SQL, by its name and in order. */
  Map<String, String> columns();

  /** The column by which users would partition it. */
  Optional<String> date();

  /** About how many rows it has. */
  long size();

  /** In how many parts it is made. */
  int chunks();

  /** Each value as text or null. The first chunk is 1. */
  Iterator<List<String>> rows(int chunk);
}
