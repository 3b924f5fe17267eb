package io.faro.sql.aggregate;

import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.util.List;

/** Several accumulators, whose words lie one after another. */
public final class GroupState {
  private final Accumulator[] accumulators;
  private final int[] offsets;

  public GroupState(List<Accumulator> accumulators) {
    this.accumulators = accumulators.toArray(Accumulator[]::new);
    offsets = new int[accumulators.size() + 1];
    for (int i = 0; i < accumulators.size(); i++) {
      offsets[i + 1] = offsets[i] + accumulators.get(i).words();
    }
  }

  public static List<Integer> columns(List<Accumulator> accumulators) {
    return accumulators.stream()
        .flatMap(accumulator -> accumulator.columns().stream())
        .filter(column -> column != Accumulator.NONE)
        .toList();
  }

  public int words() {
    return offsets[accumulators.length];
  }

  public void update(ColumnBatch batch, int from, int to, int[] groups, Pages pages) {
    for (int i = 0; i < accumulators.length; i++) {
      accumulators[i].update(batch, from, to, groups, offsets[i], pages);
    }
  }

  public void writeResult(int index, Pages pages, int group, RowWriter row) {
    accumulators[index].writeResult(
        pages, pages.page(group), Pages.offset(group) + offsets[index], row);
  }

  /** Returns true if it has left a rest for one more row. */
  boolean write(Aggregation.Output output, Pages pages, int group, RowWriter row) {
    long[] state = pages.page(group);
    int at = Pages.offset(group);
    boolean hasRest = false;
    for (int i = 0; i < accumulators.length; i++) {
      if (output == Aggregation.Output.RESULTS) {
        accumulators[i].writeResult(pages, state, at + offsets[i], row);
      } else if (output == Aggregation.Output.BUFFERS) {
        accumulators[i].writeBuffer(pages, state, at + offsets[i], row);
      } else if (accumulators[i].writePiece(pages, state, at + offsets[i], row)) {
        hasRest = true;
      } else {
        for (int word = offsets[i]; word < offsets[i + 1]; word++) {
          state[at + word] = 0;
        }
      }
    }
    return hasRest;
  }
}
