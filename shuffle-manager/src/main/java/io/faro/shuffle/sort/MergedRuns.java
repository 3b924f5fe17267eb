package io.faro.shuffle.sort;

import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import scala.Tuple2;

/** Merges sorted runs. Of equal keys, the earlier run's come first. */
final class MergedRuns<K, C> implements Iterator<Tuple2<K, C>> {
  private record Head<K, C>(Tuple2<K, C> record, int run) {}

  private final List<Iterator<Tuple2<K, C>>> runs;
  private final PriorityQueue<Head<K, C>> heads;

  MergedRuns(List<Iterator<Tuple2<K, C>>> runs, Comparator<K> ordering) {
    this.runs = runs;
    heads =
        new PriorityQueue<>(
            (a, b) -> {
              int order = ordering.compare(a.record()._1(), b.record()._1());
              return order != 0 ? order : Integer.compare(a.run(), b.run());
            });
    for (int run = 0; run < runs.size(); run++) {
      advance(run);
    }
  }

  private void advance(int run) {
    if (runs.get(run).hasNext()) {
      heads.add(new Head<>(runs.get(run).next(), run));
    }
  }

  @Override
  public boolean hasNext() {
    return !heads.isEmpty();
  }

  @Override
  public Tuple2<K, C> next() {
    Head<K, C> least = heads.remove();
    advance(least.run());
    return least.record();
  }
}
