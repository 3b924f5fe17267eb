package io.faro.sql.sort;

import io.faro.spark.sort.WordSort;
import io.faro.sql.operator.Collecting;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowFile;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.TaskSpace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A stable sort of any number of rows, through runs on disk when it is refused memory. It can be
 * used again once its rows have been read.
 */
public final class RowSorter implements Collecting.Collector {
  private static final int MOST_MERGED = 32;

  /** With the addresses' room to grow. */
  private static final int BYTES_PER_ROW = WordSort.BYTES_PER_WORD + Integer.BYTES / 2;

  private static final int FIRST_ROWS = 64;

  private final KeyOrder order;
  private final TaskSpace space;
  private final Pages pages = new Pages();
  private final RowBlock input = new RowBlock();
  private List<RowSource> runs = new ArrayList<>();
  private int[] rows = new int[FIRST_ROWS];
  private int count;

  public RowSorter(KeyOrder order, TaskSpace space) {
    this.order = order;
    this.space = space;
  }

  @Override
  public RowBlock block() {
    return input;
  }

  @Override
  public boolean add() {
    add(input, 0, input.size());
    return false;
  }

  public void add(RowBlock block, int from, int to) {
    space.spillWith(this::spill);
    if (!covers(block)) {
      space.spillNow();
      var unused = covers(block);
    }
    var unused = space.guarded(() -> copy(block, from, to));
  }

  private boolean covers(RowBlock more) {
    long all = (long) count + more.size();
    return space.covers(pages.bytes() + (long) Long.BYTES * more.used() + BYTES_PER_ROW * all, all);
  }

  private int copy(RowBlock block, int from, int to) {
    if (count + to - from > rows.length) {
      rows = Arrays.copyOf(rows, count + count / 2 + to - from);
    }
    long[] words = block.words();
    for (int i = from; i < to; i++) {
      rows[count++] = pages.copy(words, block.row(i), RowBlock.length(words, block.row(i)), 0);
    }
    return count;
  }

  private void spill() throws IOException {
    if (count > 0) {
      runs.add(written(held()));
      free();
      space.spilled();
    }
  }

  private RowSource written(RowSource sorted) throws IOException {
    RowFile file = space.newFile();
    file.writeAll(sorted);
    return file.finish();
  }

  private void free() {
    pages.clear();
    rows = new int[FIRST_ROWS];
    count = 0;
  }

  private RowSource held() {
    order.sort(pages, rows, count);
    return new RowSource() {

      private int next;

      @Override
      public boolean addTo(RowBlock block) {
        while (next < count && !block.isFull()) {
          int end = Math.min(count, next + Pages.FETCHED_AHEAD);
          pages.fetch(rows, next, end);
          for (; next < end && !block.isFull(); next++) {
            block.add(pages.page(rows[next]), Pages.offset(rows[next]));
          }
        }
        return block.size() > 0;
      }
    };
  }

  @Override
  public RowSource drain() {
    return space.guarded(
        () -> {
          List<RowSource> all = runs;
          runs = new ArrayList<>();
          while (all.size() >= MOST_MERGED) {
            all = mergedOnce(all);
          }
          all.add(space.serve(held(), this::free));
          return all.size() == 1 ? all.get(0) : new RunMerge(all, order);
        });
  }

  /** Merges only as many as it must. */
  private List<RowSource> mergedOnce(List<RowSource> all) throws IOException {
    List<RowSource> fewer = new ArrayList<>();
    for (int from = 0, to; from < all.size(); from = to) {
      int surplus = fewer.size() + all.size() - from - (MOST_MERGED - 1);
      to = Math.min(all.size(), from + Math.min(MOST_MERGED, Math.max(0, surplus) + 1));
      fewer.add(
          to - from == 1 ? all.get(from) : written(new RunMerge(all.subList(from, to), order)));
    }
    return fewer;
  }
}
