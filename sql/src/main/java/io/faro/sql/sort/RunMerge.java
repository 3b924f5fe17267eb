package io.faro.sql.sort;

import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import java.util.List;

/** Merges sorted runs. Of equal rows, that of the earlier run comes first. */
final class RunMerge implements RowSource {
  private final class Run {
    final RowSource source;
    final int index;
    final RowBlock block = new RowBlock();
    int next;
    int row;
    long word;

    Run(RowSource source, int index) {
      this.source = source;
      this.index = index;
    }

    boolean advance() {
      if (next == block.size()) {
        next = 0;
        if (!source.refill(block)) {
          return false;
        }
      }
      row = block.row(next++);
      word = order.firstWord(block.words(), row);
      return true;
    }

    boolean isBefore(Run other) {
      if (word != other.word) {
        return word < other.word;
      }
      int comparison = order.compare(block.words(), row, other.block.words(), other.row);
      return comparison == 0 ? index < other.index : comparison < 0;
    }
  }

  private final KeyOrder order;
  private final Run[] heap;
  private int size;

  RunMerge(List<RowSource> runs, KeyOrder order) {
    this.order = order;
    heap = new Run[runs.size()];
    for (int i = 0; i < runs.size(); i++) {
      heap[size] = new Run(runs.get(i), i);
      size += heap[size].advance() ? 1 : 0;
    }
    for (int i = size / 2 - 1; i >= 0; i--) {
      sink(i);
    }
  }

  @Override
  public boolean addTo(RowBlock block) {
    while (size > 0 && !block.isFull()) {
      block.add(heap[0].block.words(), heap[0].row);
      if (!heap[0].advance()) {
        heap[0] = heap[--size];
      }
      sink(0);
    }
    return block.size() > 0;
  }

  private void sink(int place) {
    Run run = heap[place];
    for (int child = 2 * place + 1; child < size; child = 2 * place + 1) {
      if (child + 1 < size && heap[child + 1].isBefore(heap[child])) {
        child++;
      }
      if (!heap[child].isBefore(run)) {
        break;
      }
      heap[place] = heap[child];
      place = child;
    }
    heap[place] = run;
  }
}
