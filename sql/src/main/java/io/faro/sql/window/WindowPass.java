package io.faro.sql.window;

import io.faro.sql.aggregate.Accumulator;
import io.faro.sql.aggregate.GroupState;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowType;
import io.faro.sql.rows.RowWriter;
import io.faro.sql.sort.SortKey;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Some functions of one reach, whose values are appended to each row. */
record WindowPass(
    RowType input, List<SortKey> partition, List<SortKey> order, List<WindowCall> calls) {
  List<Accumulator> accumulators() {
    return calls.stream()
        .flatMap(
            call ->
                call instanceof WindowCall.Accumulated sum
                    ? Stream.of(sum.function())
                    : Stream.empty())
        .toList();
  }

  /** The state of its aggregates in the current partition, with a batch for their input. */
  static final class Totals {
    final ColumnBatch batch;

    private final GroupState state;
    private final Pages pages = new Pages();

    private int group;

    /** That one group, for each row of the batch. */
    private int[] groups = {0};

    Totals(WindowPass pass) {
      batch = new ColumnBatch(pass.input, GroupState.columns(pass.accumulators()));
      state = new GroupState(pass.accumulators());
    }

    void restart() {
      pages.clear();
      group = pages.allocate(state.words());
    }

    void add(int from, int to) {
      if (groups.length < to || groups[0] != group) {
        groups = new int[batch.size()];
        Arrays.fill(groups, group);
      }
      state.update(batch, from, to, groups, pages);
    }

    void write(int accumulator, RowWriter row) {
      state.writeResult(accumulator, pages, group, row);
    }
  }

  /** Begins each output row with an input row's fields. */
  static final class Output {
    final RowWriter row;

    private final int copied;
    private final int[] longer;

    Output(WindowPass pass) {
      copied = pass.input.size();
      row = new RowWriter(copied + pass.calls.size());
      longer =
          IntStream.range(0, copied).filter(i -> !pass.input.fields().get(i).isWord()).toArray();
    }

    void begin(RowBlock into, RowBlock from, int index) {
      row.beginWith(into, from.words(), from.row(index), copied, longer);
    }
  }
}
