package io.faro.sql.aggregate;

import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.combine.Combiner;
import io.faro.sql.combine.Combining;
import io.faro.sql.combine.GroupKeys;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import io.faro.sql.rows.RowWriter;
import io.faro.sql.sort.KeyOrder;
import io.faro.sql.sort.RowSorter;
import io.faro.sql.sort.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One step of an aggregate. Its rows have the keys, and then each function's fields.
 *
 * @param sorted the type of its rows, if they are to come in the order of their keys
 */
record Aggregation(
    RowType input,
    List<Integer> keys,
    List<Accumulator> functions,
    Output output,
    boolean mayFlush,
    @Nullable RowType sorted)
    implements Combining {
  enum Output {
    /** Buffers, of which a key may have several. */
    PIECES,
    BUFFERS,
    RESULTS
  }

  @Override
  public String name() {
    return "FaroAggregate";
  }

  @Override
  public List<Integer> columns() {
    return Stream.concat(keys.stream(), GroupState.columns(functions).stream()).toList();
  }

  @Override
  public boolean hasOneGroup() {
    return keys.isEmpty();
  }

  private RowType buffers() {
    return new RowType(
        Stream.concat(
                keys.stream().map(input.fields()::get),
                functions.stream().flatMap(function -> function.buffer().stream()))
            .toList());
  }

  @Override
  public Combining merging() {
    List<Accumulator> merging = new ArrayList<>();
    int buffer = keys.size();
    for (Accumulator function : functions) {
      merging.add(function.merging(buffer));
      buffer += function.buffer().size();
    }
    return new Aggregation(
        buffers(), IntStream.range(0, keys.size()).boxed().toList(), merging, output, false, null);
  }

  @Override
  public RowSource finish(RowSource rows, StepRun run) {
    return sorted == null
        ? rows
        : new RowSorter(
                new KeyOrder(
                    IntStream.range(0, keys.size()).mapToObj(SortKey::ascending).toList(), sorted),
                run.newSpace())
            .over(rows);
  }

  @Override
  public Combiner newCombiner() {
    GroupState state = new GroupState(functions);
    RowWriter buffers = new RowWriter(buffers().size());
    RowWriter results =
        output == Output.RESULTS ? new RowWriter(keys.size() + functions.size()) : buffers;
    return new Combiner() {
      @Override
      public int stateWords() {
        return state.words();
      }

      @Override
      public void update(ColumnBatch batch, int[] groups, Pages pages) {
        state.update(batch, 0, batch.size(), groups, pages);
      }

      @Override
      public boolean write(
          Pages pages, int group, GroupKeys keys, RowBlock block, boolean isSpill) {
        RowWriter row = isSpill ? buffers : results;
        row.begin(block);
        keys.write(pages.page(group), Pages.offset(group) + state.words(), row);
        boolean hasMore = state.write(isSpill ? Output.PIECES : output, pages, group, row);
        row.end();
        return hasMore;
      }
    };
  }
}
