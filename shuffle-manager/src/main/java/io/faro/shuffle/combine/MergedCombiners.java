package io.faro.shuffle.combine;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Merges the combiners of equal keys, in records that come in the order of their hashes. */
final class MergedCombiners<K, C> implements Iterator<Tuple2<K, C>> {
  private final Iterator<Tuple2<K, C>> sorted;
  private final ToLongFunction<K> hashOf;
  private final KeyEquality equality;
  private final scala.Function2<C, C, C> mergeCombiners;
  private final List<Tuple2<K, C>> sameHash = new ArrayList<>();
  private @Nullable Tuple2<K, C> ahead;
  private long aheadHash;

  MergedCombiners(
      Iterator<Tuple2<K, C>> sorted,
      ToLongFunction<K> hashOf,
      KeyEquality equality,
      scala.Function2<C, C, C> mergeCombiners) {
    this.hashOf = hashOf;
    this.equality = equality;
    this.mergeCombiners = mergeCombiners;
    this.sorted = sorted;
    advance();
  }

  private void advance() {
    ahead = sorted.hasNext() ? sorted.next() : null;
    aheadHash = ahead == null ? 0 : hashOf.applyAsLong(ahead._1());
  }

  @Override
  public boolean hasNext() {
    return !sameHash.isEmpty() || ahead != null;
  }

  @Override
  public Tuple2<K, C> next() {
    if (sameHash.isEmpty()) {
      for (long hash = aheadHash; ahead != null && aheadHash == hash; advance()) {
        absorb(ahead);
      }
    }
    if (sameHash.isEmpty()) {
      throw new NoSuchElementException();
    }
    return sameHash.remove(sameHash.size() - 1);
  }

  private void absorb(Tuple2<K, C> record) {
    for (int i = 0; i < sameHash.size(); i++) {
      Tuple2<K, C> earlier = sameHash.get(i);
      if (equality.same(record._1(), earlier._1())) {
        sameHash.set(
            i, new Tuple2<>(earlier._1(), mergeCombiners.apply(earlier._2(), record._2())));
        return;
      }
    }
    sameHash.add(record);
  }
}
