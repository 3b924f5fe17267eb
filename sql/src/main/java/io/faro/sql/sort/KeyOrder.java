package io.faro.sql.sort;

import io.faro.spark.sort.WordSort;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowType;
import java.util.List;

/** The order of rows by some keys. */
public final class KeyOrder {
  /** So many are in the CPU's cache once they have been read. */
  private static final int FEW_ROWS = 4096;

  private final KeyWords[] keys;

  public KeyOrder(List<SortKey> keys, RowType rows) {
    this.keys = keys.stream().map(key -> new KeyWords(key, rows)).toArray(KeyWords[]::new);
  }

  public int compare(long[] left, int leftRow, long[] right, int rightRow) {
    for (KeyWords key : keys) {
      int order = key.compare(left, leftRow, right, rightRow);
      if (order != 0) {
        return order;
      }
    }
    return 0;
  }

  public int compare(Pages pages, int left, int right) {
    return compare(pages.page(left), Pages.offset(left), pages.page(right), Pages.offset(right));
  }

  /** Rows whose first words differ are in the order of those. */
  long firstWord(long[] words, int row) {
    return keys.length == 0 ? 0 : keys[0].word(words, row, 0);
  }

  /** Sorts the first addresses by their rows. Equal rows keep their order. */
  public void sort(Pages pages, int[] rows, int count) {
    if (keys.length > 0 && count > 1) {
      sort(pages, rows, new WordSort(rows, count), 0, count, 0, 0);
    }
  }

  /**
   * Sorts rows that are equal up to one word by that word, and then each run of ties by the next.
   */
  private void sort(Pages pages, int[] rows, WordSort sort, int from, int to, int key, int part) {
    while (to - from > 1 && key < keys.length) {
      KeyWords current = keys[key];
      for (int i = from; i < to; i++) {
        sort.words[i] = current.word(pages.page(rows[i]), Pages.offset(rows[i]), part);
      }
      sort.sort(from, to);
      // A run of more than half stays in this call, which bounds the stack.
      int largeFrom = 0;
      int largeTo = 0;
      int fetched = to - from > FEW_ROWS ? from : to;
      for (int start = from, end; start < to; start = end) {
        end = sort.endOfTies(start, to);
        if (end - start > (to - from) / 2) {
          largeFrom = start;
          largeTo = end;
        } else if (end - start > 1) {
          boolean goesOn = current.goOn(sort.words[start], part);
          if (!goesOn && key + 1 == keys.length) {
            continue;
          } else if (start >= fetched) {
            fetched = Math.min(to, start + Pages.FETCHED_AHEAD);
            pages.fetch(rows, start, fetched);
          }
          sort(pages, rows, sort, start, end, goesOn ? key : key + 1, goesOn ? part + 1 : 0);
        }
      }
      from = largeFrom;
      to = largeTo;
      if (current.goOn(sort.words[from], part)) {
        part++;
      } else {
        key++;
        part = 0;
      }
    }
  }
}
