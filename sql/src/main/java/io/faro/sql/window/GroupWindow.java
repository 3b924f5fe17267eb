package io.faro.sql.window;

import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import io.faro.sql.rows.RowWriter;
import io.faro.sql.rows.TaskSpace;
import io.faro.sql.sort.KeyOrder;
import io.faro.sql.sort.RowSorter;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Computes aggregates that are the same for a group of rows: the peers, or the whole partition.
 * Only a group that spans blocks is buffered.
 */
final class GroupWindow implements RowSource {
  private final RowSource input;
  private final KeyOrder partition;
  private final KeyOrder peers;
  private final WindowPass.Totals totals;
  private final WindowPass.Output output;
  private final RowBlock rows;
  private final RowType.Field[] resultFields;
  private final RowWriter resultWriter;
  private final RowBlock results = new RowBlock();

  /** The last row of the block before. */
  private final RowBlock previous = new RowBlock();

  /** A sort without keys keeps the order of its rows, and can spill them. */
  private final RowSorter waiting;

  private final RowBlock replayed = new RowBlock();
  private RowSource replay = EMPTY;

  /** The rows that get the current results. */
  private RowBlock finished = replayed;

  private int written;
  private int endOfFinished;
  private int next;
  private boolean hasInput = true;

  GroupWindow(WindowPass pass, RowType resultType, RowSource input, TaskSpace space) {
    this.input = input;
    partition = new KeyOrder(pass.partition(), pass.input());
    peers =
        new KeyOrder(
            pass.calls().get(0).reach() == WindowCall.Reach.PEERS ? pass.order() : List.of(),
            pass.input());
    totals = new WindowPass.Totals(pass);
    output = new WindowPass.Output(pass);
    rows = totals.batch.block;
    resultFields =
        IntStream.range(0, resultType.size())
            .mapToObj(resultType::field)
            .toArray(RowType.Field[]::new);
    resultWriter = new RowWriter(resultType.size());
    waiting = new RowSorter(new KeyOrder(List.of(), pass.input()), space);
  }

  @Override
  public boolean addTo(RowBlock block) {
    while (!block.isFull()) {
      if (written < endOfFinished) {
        write(block);
      } else if (replay.refill(replayed)) {
        finish(replayed, 0, replayed.size());
      } else if (next < rows.size()) {
        takeGroup();
      } else if (hasInput && block.size() == 0) {
        advance();
      } else {
        break;
      }
    }
    return block.size() > 0;
  }

  private void finish(RowBlock group, int from, int to) {
    finished = group;
    written = from;
    endOfFinished = to;
  }

  /** Whether a row has the keys of the one before it. */
  private boolean continues(KeyOrder keys, int index) {
    RowBlock earlier = index == 0 ? previous : rows;
    return earlier.size() > 0
        && keys.compare(
                earlier.words(), earlier.row(Math.max(0, index - 1)), rows.words(), rows.row(index))
            == 0;
  }

  private int endOfGroup(int from) {
    while (from < rows.size() && continues(partition, from) && continues(peers, from)) {
      from++;
    }
    return from;
  }

  private void takeGroup() {
    if (!continues(partition, next)) {
      totals.restart();
    }
    int end = endOfGroup(next + 1);
    totals.add(next, end);
    if (end < rows.size()) {
      computeResults();
      finish(rows, next, end);
    } else {
      waiting.add(rows, next, end);
    }
    next = end;
  }

  /** The last group of each block waits until the next shows where it ends. */
  private void advance() {
    previous.clear();
    previous.add(rows, Math.max(0, rows.size() - 1), rows.size());
    hasInput = totals.batch.refill(input);
    next = endOfGroup(0);
    if (next > 0) {
      totals.add(0, next);
      waiting.add(rows, 0, next);
    }
    if (previous.size() > 0 && (next < rows.size() || !hasInput)) {
      computeResults();
      replay = waiting.drain();
    }
  }

  private void computeResults() {
    results.clear();
    resultWriter.begin(results);
    for (int i = 0; i < resultFields.length; i++) {
      totals.write(i, resultWriter);
    }
    resultWriter.end();
  }

  private void write(RowBlock block) {
    while (written < endOfFinished && !block.isFull()) {
      output.begin(block, finished, written++);
      for (RowType.Field field : resultFields) {
        output.row.put(field, results.words(), results.row(0));
      }
      output.row.end();
    }
  }
}
