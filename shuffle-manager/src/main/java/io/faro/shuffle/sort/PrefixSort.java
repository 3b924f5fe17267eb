package io.faro.shuffle.sort;

import io.faro.spark.sort.WordSort;
import java.util.Arrays;
import java.util.Comparator;
import scala.Tuple2;

/**
 * A stable sort that guesses and then checks. A radix sort puts records in the order of their
 * {@link KeyPrefix}, and the real ordering sorts those that tie and confirms the rest, at about one
 * comparison for each record. After a wrong guess it sorts all from the start.
 */
final class PrefixSort {
  private static final int MIN_RECORDS = 256;
  private static final int SAMPLES = 64;

  private PrefixSort() {}

  static <K, C> void sort(Tuple2<K, C>[] records, int count, Comparator<K> ordering) {
    Comparator<Tuple2<K, C>> byKey = (a, b) -> ordering.compare(a._1(), b._1());
    if (count < MIN_RECORDS || !sortByGuess(records, count, ordering, byKey)) {
      Arrays.sort(records, 0, count, byKey);
    }
  }

  /** False if the ordering does not follow the prefixes. The records are then as they were. */
  private static <K, C> boolean sortByGuess(
      Tuple2<K, C>[] records, int count, Comparator<K> ordering, Comparator<Tuple2<K, C>> byKey) {
    Object first = KeyPrefix.leading(records[0]._1());
    int shared = Integer.MAX_VALUE;
    for (int i = 1; i < count && shared > 0; i++) {
      shared = KeyPrefix.sharedLength(first, KeyPrefix.leading(records[i]._1()), shared);
    }
    int direction = guessDirection(records, count, ordering, shared);
    if (direction == 0) {
      return false;
    }
    int[] indexes = new int[count];
    WordSort prefixes = new WordSort(indexes, count);
    for (int i = 0; i < count; i++) {
      long prefix = KeyPrefix.of(KeyPrefix.leading(records[i]._1()), shared);
      prefixes.words[i] = (direction > 0 ? prefix : ~prefix) ^ Long.MIN_VALUE;
      indexes[i] = i;
    }
    prefixes.sort(0, count);
    return arrange(records, indexes, prefixes, byKey);
  }

  /** Puts the records in the prefixes' order. If that order is wrong, it puts them back. */
  private static <R> boolean arrange(
      R[] records, int[] indexes, WordSort prefixes, Comparator<R> byKey) {
    R[] unsorted = Arrays.copyOf(records, indexes.length);
    for (int i = 0; i < indexes.length; i++) {
      records[i] = unsorted[indexes[i]];
    }
    for (int from = 0, to; from < indexes.length; from = to) {
      to = prefixes.endOfTies(from, indexes.length);
      if (to - from > 1) {
        Arrays.sort(records, from, to, byKey);
      }
      if (from > 0 && byKey.compare(records[from - 1], records[from]) >= 0) {
        System.arraycopy(unsorted, 0, records, 0, unsorted.length);
        return false;
      }
    }
    return true;
  }

  /** 1 if the ordering follows the prefixes in a sample, -1 if it opposes them, and else 0. */
  private static <K, C> int guessDirection(
      Tuple2<K, C>[] records, int count, Comparator<K> ordering, int shared) {
    int votes = 0;
    int agreement = 0;
    for (int i = 0; i < SAMPLES; i++) {
      K a = records[(int) ((long) i * count / SAMPLES / 2)]._1();
      K b = records[count - 1 - (int) ((long) i * count / SAMPLES / 2)]._1();
      int guess =
          Long.compareUnsigned(
              KeyPrefix.of(KeyPrefix.leading(a), shared),
              KeyPrefix.of(KeyPrefix.leading(b), shared));
      if (guess != 0) {
        votes++;
        agreement += Integer.signum(guess) * Integer.signum(ordering.compare(a, b));
      }
    }
    return 4 * Math.abs(agreement) >= 3 * votes ? Integer.signum(agreement) : 0;
  }
}
