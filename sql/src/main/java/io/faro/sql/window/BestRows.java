package io.faro.sql.window;

import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.combine.Combiner;
import io.faro.sql.combine.GroupKeys;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.sort.KeyOrder;

/**
 * Keeps the rows of each group that may be among its best. They are listed as they come. When the
 * list has doubled, it is sorted and cut, and its last row then turns worse ones away. Unlike a
 * heap, that serves any number of ties.
 */
final class BestRows implements Combiner {
  /** The words of a state. */
  private static final int LIST = 0;

  private static final int ROOM = 1;
  private static final int SIZE = 2;

  /** How many rows the last cut has left. It is negative if they do not fill all ranks. */
  private static final int KEPT = 3;

  private final KeyOrder order;
  private final RankKind ranking;
  private final int limit;
  private int[] scratch = {};

  private int written;

  BestRows(KeyOrder order, RankKind ranking, int limit) {
    this.order = order;
    this.ranking = ranking;
    this.limit = limit;
  }

  @Override
  public int stateWords() {
    return KEPT + 1;
  }

  @Override
  public void clear() {

    written = 0;
    scratch = scratch.length > RowBlock.FULL_ROWS ? new int[0] : scratch;
  }

  @Override
  public void update(ColumnBatch batch, int[] groups, Pages pages) {
    fetchWorstRows(groups, batch.size(), pages);
    for (int i = 0; i < batch.size(); i++) {
      offer(
          pages,
          pages.page(groups[i]),
          Pages.offset(groups[i]),
          batch.block.words(),
          batch.block.row(i));
    }
  }

  private void fetchWorstRows(int[] groups, int count, Pages pages) {
    if (scratch.length < count) {
      scratch = new int[count];
    }
    int found = 0;
    for (int i = 0; i < count; i++) {
      long[] state = pages.page(groups[i]);
      int at = Pages.offset(groups[i]);
      if (state[at + SIZE] > 0) {
        scratch[found++] =
            listed(pages, (int) state[at + LIST], (int) Math.max(0, state[at + KEPT] - 1));
      }
    }
    pages.fetch(scratch, 0, found);
  }

  private static int listed(Pages pages, int list, int index) {
    return (int) pages.page(list)[Pages.offset(list) + index];
  }

  private void offer(Pages pages, long[] state, int at, long[] words, int row) {
    if (state[at + KEPT] > 0) {
      int worst = listed(pages, (int) state[at + LIST], (int) state[at + KEPT] - 1);
      int comparison = order.compare(words, row, pages.page(worst), Pages.offset(worst));
      if (comparison > 0 || (comparison == 0 && ranking == RankKind.ROW_NUMBER)) {
        return;
      } else if (comparison < 0 && limit == 1) {

        state[at + SIZE] = 0;
      }
    }
    append(pages, state, at, words, row);
    if (limit == 1) {
      state[at + KEPT] = 1;
    } else if (state[at + SIZE] >= 2 * Math.max(limit, Math.abs(state[at + KEPT]))) {
      cut(pages, state, at);
    }
  }

  /** The list goes on with rows that were cut, whose room is used again. */
  private void append(Pages pages, long[] state, int at, long[] words, int row) {
    int size = (int) state[at + SIZE]++;
    int list = (int) state[at + LIST];
    if (size == state[at + ROOM]) {
      state[at + ROOM] = Math.max(1, 2L * size);
      int longer = pages.allocate((int) state[at + ROOM]);
      System.arraycopy(
          pages.page(list), Pages.offset(list), pages.page(longer), Pages.offset(longer), size);
      list = longer;
      state[at + LIST] = list;
    }
    pages.page(list)[Pages.offset(list) + size] =
        pages.copy(words, row, RowBlock.length(words, row), listed(pages, list, size));
  }

  private void cut(Pages pages, long[] state, int at) {
    int size = (int) state[at + SIZE];
    int list = (int) state[at + LIST];
    if (scratch.length < size) {
      scratch = new int[size];
    }
    for (int i = 0; i < size; i++) {
      scratch[i] = listed(pages, list, i);
    }
    order.sort(pages, scratch, size);
    for (int i = 0; i < size; i++) {
      pages.page(list)[Pages.offset(list) + i] = scratch[i];
    }
    int kept = 0;
    int rank = 0;
    for (; kept < size; kept++) {
      int next =
          ranking.next(
              rank,
              kept + 1,
              ranking != RankKind.ROW_NUMBER
                  && kept > 0
                  && order.compare(pages, scratch[kept - 1], scratch[kept]) == 0);
      if (next > limit) {
        break;
      }
      rank = next;
    }

    state[at + SIZE] = kept;
    state[at + KEPT] = ranking.next(rank, kept + 1, false) > limit ? kept : -kept;
  }

  @Override
  public boolean write(Pages pages, int group, GroupKeys keys, RowBlock block, boolean isSpill) {
    long[] state = pages.page(group);
    int at = Pages.offset(group);
    if (written == 0
        && limit > 1
        && state[at + SIZE] > Math.max(limit, Math.abs(state[at + KEPT]))) {
      cut(pages, state, at);
    }
    int row = listed(pages, (int) state[at + LIST], written++);
    block.add(pages.page(row), Pages.offset(row));
    if (written == state[at + SIZE]) {
      written = 0;
    }
    return written > 0;
  }
}
