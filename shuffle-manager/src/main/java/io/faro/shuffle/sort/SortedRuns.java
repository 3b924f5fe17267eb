package io.faro.shuffle.sort;

import io.faro.shuffle.memory.SpillFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import scala.Tuple2;

/** Sorted runs on disk, and their stable merge, which never has more than 32 of them open. */
public final class SortedRuns<K, C> {
  static final int MAX_MERGE_WIDTH = 32;

  /** Writes a run, and returns an iterator that reads it back. */
  public interface Store<K, C> {
    Iterator<Tuple2<K, C>> write(Iterator<Tuple2<K, C>> run) throws IOException;
  }

  private final SpillFiles files;
  private final Store<K, C> store;
  private final Comparator<K> ordering;
  private final List<Iterator<Tuple2<K, C>>> runs = new ArrayList<>();

  public SortedRuns(SpillFiles files, Comparator<K> ordering) {
    this(files, files::write, ordering);
  }

  public SortedRuns(SpillFiles files, Store<K, C> store, Comparator<K> ordering) {
    this.store = store;
    this.files = files;
    this.ordering = ordering;
  }

  /** Moves sorted records from the heap to disk. */
  public void spill(Iterator<Tuple2<K, C>> sorted) throws IOException {
    files.countSpill();
    runs.add(store.write(sorted));
  }

  public boolean isEmpty() {
    return runs.isEmpty();
  }

  /** Merges all runs, and {@code last}, whose records came after theirs. */
  public Iterator<Tuple2<K, C>> merge(Iterator<Tuple2<K, C>> last) throws IOException {
    // Neighbours are merged first, and no more of them than needed. One place is for the last.
    for (int at = 0; runs.size() >= MAX_MERGE_WIDTH; at++) {
      int width = Math.min(MAX_MERGE_WIDTH, runs.size() - MAX_MERGE_WIDTH + 2);
      at = at + width > runs.size() ? 0 : at;
      List<Iterator<Tuple2<K, C>>> group = runs.subList(at, at + width);
      Iterator<Tuple2<K, C>> merged = store.write(new MergedRuns<>(List.copyOf(group), ordering));
      group.clear();
      runs.add(at, merged);
    }
    runs.add(last);
    return runs.size() == 1 ? last : new MergedRuns<>(runs, ordering);
  }
}
