package io.faro.sql.combine;

import static java.util.Objects.requireNonNull;

import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Some rows as columns, so that one tight loop serves each key and each function. */
public final class ColumnBatch {
  /** The rows, or only the columns' bytes if generated code has filled those. */
  public final RowBlock block = new RowBlock();

  private final List<BatchColumn> used = new ArrayList<>();
  private final @Nullable BatchColumn[] byOrdinal;
  private int capacity;
  private int size;

  public ColumnBatch(RowType rows, List<Integer> ordinals) {
    byOrdinal = new BatchColumn[rows.size()];
    ordinals.stream()
        .distinct()
        .forEach(
            ordinal -> {
              BatchColumn column = new BatchColumn(rows.field(ordinal), block);
              byOrdinal[ordinal] = column;
              used.add(column);
            });
  }

  public BatchColumn column(int ordinal) {
    return requireNonNull(byOrdinal[ordinal]);
  }

  public int size() {
    return size;
  }

  void setSize(int rows) {
    size = rows;
  }

  void makeRoom(int rows) {
    if (rows > capacity) {
      capacity = Math.max(rows, 2 * capacity);
      used.forEach(column -> column.resize(capacity));
    }
  }

  /** Takes the columns from the block's rows. */
  public void load() {
    size = block.size();
    makeRoom(size);
    for (BatchColumn column : used) {
      column.load();
    }
  }

  /** False if the source has ended. */
  public boolean refill(RowSource source) {
    boolean hasRows = source.refill(block);
    load();
    return hasRows;
  }
}
