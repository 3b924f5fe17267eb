package io.faro.shuffle.sort;

import java.util.Arrays;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * A stable sort that guesses and then checks. A radix sort puts records in the order of their
 * {@link KeyPrefix}, and the real ordering sorts those that tie and confirms the rest, at about one
 * comparison for each record. After a wrong guess it sorts all from the start.
 */
final class PrefixSort {
  private static final int MIN_RECORDS = 256;
  private static final int SAMPLES = 64;
  private static final int DIGIT_BITS = 11;
  private static final int DIGITS = 3;
  private static final int INDEX_BITS = 64 - DIGITS * DIGIT_BITS;

  private PrefixSort() {}

  static <K, C> void sort(Tuple2<K, C>[] records, int count, Comparator<K> ordering) {
    Comparator<Tuple2<K, C>> byKey = (a, b) -> ordering.compare(a._1(), b._1());
    long[] entries = count < MIN_RECORDS ? null : guess(records, count, ordering);
    if (entries == null || !arrange(records, entries, byKey)) {
      Arrays.sort(records, 0, count, byKey);
    }
  }

  /** Each entry holds a prefix and a record's index. Null if the ordering ignores prefixes. */
  private static <K, C> long @Nullable [] guess(
      Tuple2<K, C>[] records, int count, Comparator<K> ordering) {
    Object first = KeyPrefix.leading(records[0]._1());
    int shared = Integer.MAX_VALUE;
    for (int i = 1; i < count && shared > 0; i++) {
      shared = KeyPrefix.sharedLength(first, KeyPrefix.leading(records[i]._1()), shared);
    }
    int direction = guessDirection(records, count, ordering, shared);
    if (direction == 0) {
      return null;
    }
    long[] entries = new long[count];
    long least = Long.MAX_VALUE;
    long most = Long.MIN_VALUE;
    for (int i = 0; i < count; i++) {
      long prefix = KeyPrefix.of(KeyPrefix.leading(records[i]._1()), shared);
      entries[i] = (direction > 0 ? prefix : ~prefix) ^ Long.MIN_VALUE;
      least = Math.min(least, entries[i]);
      most = Math.max(most, entries[i]);
    }
    // A partition's keys span a narrow range. Stretch it over the bits that get sorted.
    int stretch = Long.numberOfLeadingZeros(most - least);
    for (int i = 0; i < count; i++) {
      entries[i] = ((entries[i] - least) << stretch >>> INDEX_BITS << INDEX_BITS) | i;
    }
    return radixSort(entries);
  }

  /** Puts the records in the entries' order. If that order is wrong, it puts them back. */
  private static <R> boolean arrange(R[] records, long[] entries, Comparator<R> byKey) {
    R[] unsorted = Arrays.copyOf(records, entries.length);
    for (int i = 0; i < entries.length; i++) {
      records[i] = unsorted[(int) (entries[i] & ((1L << INDEX_BITS) - 1))];
    }
    for (int from = 0, to = 1; from < entries.length; from = to++) {
      while (to < entries.length && (entries[to] ^ entries[from]) >>> INDEX_BITS == 0) {
        to++;
      }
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

  private static long[] radixSort(long[] entries) {
    long[] from = entries;
    long[] to = new long[entries.length];
    int mask = (1 << DIGIT_BITS) - 1;
    for (int shift = INDEX_BITS; shift < 64; shift += DIGIT_BITS) {
      int[] starts = new int[mask + 2];
      for (long entry : from) {
        starts[((int) (entry >>> shift) & mask) + 1]++;
      }
      for (int digit = 0; digit < mask; digit++) {
        starts[digit + 1] += starts[digit];
      }
      for (long entry : from) {
        to[starts[(int) (entry >>> shift) & mask]++] = entry;
      }
      long[] swapped = from;
      from = to;
      to = swapped;
    }
    return from;
  }
}
