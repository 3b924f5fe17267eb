package io.faro.sql.combine;

import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowFile;
import io.faro.sql.rows.RowSource;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * A flat hash table. Each group's state and key lie side by side in pages, and its rows come out in
 * the order in which the keys came in.
 */
final class GroupTable {
  private static final int FIRST_SLOTS = 256;

  /** A table of more groups outgrows the CPU's cache. */
  private static final int FEW_GROUPS = 1 << 13;

  private static final int MOST_KEPT_SLOTS = 1 << 17;

  private final Pages pages = new Pages();
  private final GroupKeys keys;
  private final Combiner combiner;
  private final int stateWords;
  private final int seed;

  /** Each has a key's hash above its group's address, or 0. At most half are in use. */
  private long[] slots = new long[FIRST_SLOTS];

  private int indexed;
  private int[] groups = new int[FIRST_SLOTS];
  private int size;
  private int[] found = {};

  /** Tables with other seeds spread the same keys otherwise. */
  GroupTable(Combining step, int seed) {
    keys = new GroupKeys(step.input(), step.keys());
    combiner = step.newCombiner();
    stateWords = combiner.stateWords();
    this.seed = seed;
  }

  int size() {
    return size;
  }

  /** Those of the last batch's keys. */
  int[] hashes() {
    return keys.hashes;
  }

  /** The most that it holds while it takes another batch like this one. */
  long bytesAfter(ColumnBatch batch) {
    long all = (long) size + batch.size();
    long slotWords =
        2L * (indexed + batch.size()) > slots.length ? 3L * slots.length : slots.length;
    long batchWords = 2L * batch.block.used() + (long) batch.size() * (stateWords + 2);
    return pages.bytes() + Long.BYTES * (slotWords + batchWords + all);
  }

  /** Without {@code looksUp}, each row is a group of its own. */
  void add(ColumnBatch batch, boolean looksUp) {
    int rows = batch.size();
    if (found.length < rows) {
      found = new int[rows];
    }
    if (size + rows > groups.length) {
      groups = Arrays.copyOf(groups, size + size / 2 + rows);
    }
    keys.encode(batch);
    keys.hash(rows, seed);
    if (looksUp) {
      while (2 * (indexed + rows) > slots.length) {
        grow();
      }
      if (indexed > FEW_GROUPS) {
        fetch(rows);
      }
      findAll(rows);
    } else {
      for (int i = 0; i < rows; i++) {
        found[i] = insert(i);
      }
    }
    combiner.update(batch, found, pages);
  }

  /**
   * Reads each row's first slot and its group. No read waits for another here, so their cache
   * misses overlap.
   */
  private void fetch(int rows) {
    for (int i = 0; i < rows; i++) {
      long slot = slots[keys.hashes[i] & (slots.length - 1)];
      found[i] = (int) (slot >>> Integer.SIZE) == keys.hashes[i] ? (int) slot : groups[0];
    }
    for (int i = 0; i < rows; i++) {
      long[] page = pages.page(found[i]);
      int at = Pages.offset(found[i]);
      found[i] =
          (int)
              (page[at]
                  ^ page[
                      Math.min(page.length, at + stateWords + keys.starts[i + 1] - keys.starts[i])
                          - 1]);
    }
  }

  private void findAll(int rows) {
    int mask = slots.length - 1;
    for (int i = 0; i < rows; i++) {
      int hash = keys.hashes[i];
      int place = hash & mask;
      long slot = slots[place];
      while (slot != 0 && ((int) (slot >>> Integer.SIZE) != hash || !hasKey((int) slot, i))) {
        place = (place + 1) & mask;
        slot = slots[place];
      }
      if (slot == 0) {
        slot = (long) hash << Integer.SIZE | insert(i);
        slots[place] = slot;
        indexed++;
      }
      found[i] = (int) slot;
    }
  }

  private boolean hasKey(int group, int row) {
    long[] page = pages.page(group);
    int at = Pages.offset(group) + stateWords;
    int word = keys.starts[row];
    do {
      if (page[at++] != keys.words[word++]) {
        return false;
      }
    } while (word < keys.starts[row + 1]);
    return true;
  }

  private int insert(int row) {
    int length = keys.starts[row + 1] - keys.starts[row];
    int group = pages.allocate(stateWords + length);
    System.arraycopy(
        keys.words, keys.starts[row], pages.page(group), Pages.offset(group) + stateWords, length);
    groups[size++] = group;
    return group;
  }

  /** The one group of an aggregate without keys, if no row has made it. */
  void addEmptyGroup() {
    groups[size++] = pages.allocate(stateWords + 1);
  }

  private void grow() {
    long[] old = slots;
    slots = new long[2 * old.length];
    int mask = slots.length - 1;
    for (long slot : old) {
      if (slot != 0) {
        int place = (int) (slot >>> Integer.SIZE) & mask;
        while (slots[place] != 0) {
          place = (place + 1) & mask;
        }
        slots[place] = slot;
      }
    }
  }

  /** It must be cleared before it takes more. */
  RowSource output() {
    return new RowSource() {
      private int next;

      @Override
      public boolean addTo(RowBlock block) {
        while (next < size && !block.isFull()) {
          next += combiner.write(pages, groups[next], keys, block, false) ? 0 : 1;
        }
        return block.size() > 0;
      }
    };
  }

  /** Writes each group to the file that its key's hash chooses. */
  void spill(List<RowFile> files) throws IOException {
    List<RowBlock> blocks = Stream.generate(RowBlock::new).limit(files.size()).toList();
    for (int i = 0; i < size; i++) {
      long[] page = pages.page(groups[i]);
      int key = Pages.offset(groups[i]) + stateWords;
      int file =
          (GroupKeys.hash(page, key, key + keys.length(page, key), seed) >>> 16) % files.size();
      for (boolean hasMore = true; hasMore; ) {
        hasMore = combiner.write(pages, groups[i], keys, blocks.get(file), true);
        if (blocks.get(file).isFull()) {
          files.get(file).write(blocks.get(file));
          blocks.get(file).clear();
        }
      }
    }
    for (int file = 0; file < files.size(); file++) {
      if (blocks.get(file).size() > 0) {
        files.get(file).write(blocks.get(file));
      }
    }
  }

  void clear() {
    if (slots.length > MOST_KEPT_SLOTS) {
      slots = new long[FIRST_SLOTS];
    } else if (indexed > 0) {
      Arrays.fill(slots, 0);
    }
    if (groups.length > MOST_KEPT_SLOTS) {
      groups = new int[FIRST_SLOTS];
    }
    indexed = 0;
    size = 0;
    pages.clear();
    combiner.clear();
  }
}
