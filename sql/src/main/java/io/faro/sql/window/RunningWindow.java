package io.faro.sql.window;

import io.faro.sql.aggregate.Accumulator;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import io.faro.sql.sort.KeyOrder;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Computes functions of {@link WindowCall.Reach#NEAR} rows. It holds one block, with the rows that
 * {@code lag} and {@code lead} need around it.
 */
final class RunningWindow implements RowSource {
  private final RowSource input;
  private final WindowCall[] calls;
  private final RowType.Field[] fields;
  private final KeyOrder partition;
  private final KeyOrder order;
  private final WindowPass.Totals totals;
  private final WindowPass.Output output;
  private final RowBlock held;
  private final RowBlock arriving = new RowBlock();
  private final int before;
  private final int after;
  private final boolean hasTies;
  private final int[] ranks;

  /** Equal for the held rows of one partition. */
  private int[] partitions = {};

  /** Where the last partition starts among the held rows. */
  private int lastPartition;

  private int next;
  private int place;
  private boolean hasInput = true;

  RunningWindow(WindowPass pass, RowSource input) {
    this.input = input;
    calls = pass.calls().toArray(WindowCall[]::new);
    fields =
        IntStream.range(0, pass.input().size())
            .mapToObj(pass.input()::field)
            .toArray(RowType.Field[]::new);
    partition = new KeyOrder(pass.partition(), pass.input());
    order = new KeyOrder(pass.order(), pass.input());
    totals = new WindowPass.Totals(pass);
    output = new WindowPass.Output(pass);
    held = totals.batch.block;
    IntSummaryStatistics offsets =
        Stream.of(calls)
            .mapToInt(call -> call instanceof WindowCall.Shifted shifted ? shifted.offset() : 0)
            .summaryStatistics();
    before = Math.max(1, -offsets.getMin());
    after = Math.max(0, offsets.getMax());
    hasTies =
        Stream.of(calls)
            .anyMatch(
                call ->
                    call instanceof WindowCall.Ranked ranked
                        && ranked.ranking() != RankKind.ROW_NUMBER);
    ranks = new int[calls.length];
  }

  /** The rows of a partition that has ended wait for no others. */
  private int ready() {
    return hasInput ? Math.max(held.size() - after, lastPartition) : held.size();
  }

  @Override
  public boolean addTo(RowBlock block) {
    while (next >= ready() && hasInput) {
      advance();
    }
    for (int end = ready(); next < end && !block.isFull(); next++) {
      write(next, block);
    }
    return block.size() > 0;
  }

  private void advance() {
    // One row stays even of a partition that has ended, to show where the next begins.
    int dropped = Math.max(0, Math.max(next - before, lastPartition - 1));
    // Only now and then, so that large rows are not moved for each block.
    if (dropped > 0 && 2 * dropped >= held.size()) {
      System.arraycopy(partitions, dropped, partitions, 0, held.size() - dropped);
      held.dropFirst(dropped);
      next -= dropped;
      lastPartition = Math.max(0, lastPartition - dropped);
    }
    int known = held.size();
    hasInput = input.refill(arriving);
    held.add(arriving, 0, arriving.size());
    totals.batch.load();
    if (partitions.length < held.size()) {
      partitions = Arrays.copyOf(partitions, 2 * held.size());
    }
    for (int i = Math.max(1, known); i < held.size(); i++) {
      boolean starts = differsFromPrevious(partition, i);
      partitions[i] = partitions[i - 1] + (starts ? 1 : 0);
      lastPartition = starts ? i : lastPartition;
    }
  }

  private boolean differsFromPrevious(KeyOrder keys, int index) {
    return keys.compare(held.words(), held.row(index - 1), held.words(), held.row(index)) != 0;
  }

  private void write(int index, RowBlock block) {
    if (index == 0 || partitions[index] != partitions[index - 1]) {
      place = 0;
      Arrays.fill(ranks, 0);
      totals.restart();
    }
    boolean isTie = place++ > 0 && hasTies && !differsFromPrevious(order, index);
    totals.add(index, index + 1);
    output.begin(block, held, index);
    for (int i = 0, accumulator = 0; i < calls.length; i++) {
      if (calls[i] instanceof WindowCall.Ranked ranked) {
        ranks[i] = ranked.ranking().next(ranks[i], place, isTie);
        output.row.putWord(FieldType.INT.cut(ranks[i]));
      } else if (calls[i] instanceof WindowCall.Shifted shifted) {
        write(shifted, index);
      } else {
        totals.write(accumulator++, output.row);
      }
    }
    output.row.end();
  }

  private void write(WindowCall.Shifted call, int index) {
    int other = index + call.offset();
    if (other >= 0 && other < held.size() && partitions[other] == partitions[index]) {
      output.row.put(fields[call.column()], held.words(), held.row(other));
    } else if (call.otherwise() == Accumulator.NONE) {
      output.row.putNull(fields[call.column()].type());
    } else {
      output.row.put(fields[call.otherwise()], held.words(), held.row(index));
    }
  }
}
