package io.faro.bench.app;

import com.google.common.collect.Iterators;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchTable;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;

/** A table of TPC-H. */
record TpchRows(String name, double scale) implements GeneratedTable {
  private static final long ROWS_PER_CHUNK = 2_000_000;

  /** At scale 1. The others have 25 rows or fewer, at any scale. */
  private static final Map<String, Integer> ROWS =
      Map.of(
          "lineitem",
          6_000_000,
          "orders",
          1_500_000,
          "partsupp",
          800_000,
          "part",
          200_000,
          "customer",
          150_000,
          "supplier",
          10_000);

  @Override
  public Map<String, String> columns() {
    Map<String, String> types = new LinkedHashMap<>();
    for (TpchColumn<?> column : TpchTable.getTable(name).getColumns()) {
      types.put(
          column.getColumnName(),
          switch (column.getType().getBase()) {
            case IDENTIFIER -> "bigint";
            case INTEGER -> "int";
            case DATE -> "date";
            case DOUBLE -> "decimal(15,2)";
            case VARCHAR -> "string";
          });
    }
    return types;
  }

  @Override
  public Optional<String> date() {
    return Optional.ofNullable(Map.of("lineitem", "l_shipdate", "orders", "o_orderdate").get(name));
  }

  @Override
  public long size() {
    return (long) (scale * ROWS.getOrDefault(name, 0));
  }

  @Override
  public int chunks() {
    return (int) Math.max(1, size() / ROWS_PER_CHUNK);
  }

  @Override
  public Iterator<List<String>> rows(int chunk) {
    return Iterators.transform(
        TpchTable.getTable(name).createGenerator(scale, chunk, chunks()).iterator(),
        row -> List.of(StringUtils.split(row.toLine(), '|')));
  }
}
