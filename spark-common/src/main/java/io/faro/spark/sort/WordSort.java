package io.faro.spark.sort;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A stable radix sort of signed 64-bit words, each of which takes an int along. */
public final class WordSort {
  /** What it needs for each word, with the caller's int. */
  public static final int BYTES_PER_WORD = 2 * (Long.BYTES + Integer.BYTES);

  private static final int MOST_BITS = 11;
  private static final int FEW = 24;

  /** The caller fills these. */
  public final long[] words;

  private final int[] values;
  private final long[] spareWords;
  private final int[] spareValues;
  private final List<int[]> bucketsByDepth = new ArrayList<>();

  /** For the first {@code count} of the values. */
  public WordSort(int[] values, int count) {
    this.values = values;
    words = new long[count];
    spareWords = new long[count];
    spareValues = new int[count];
  }

  public void sort(int from, int to) {
    sort(from, to, 0);
  }

  /** Where the words that equal this one end, once they are sorted. */
  public int endOfTies(int from, int limit) {
    int to = from + 1;
    while (to < limit && words[to] == words[from]) {
      to++;
    }
    return to;
  }

  /**
   * Splits by the highest bits in which these words differ, so that a narrow range needs few
   * passes.
   */
  private void sort(int from, int to, int depth) {
    if (to - from <= FEW) {
      insertionSort(from, to);
      return;
    }
    long least = words[from];
    long most = least;
    boolean isSorted = true;
    for (int i = from + 1; i < to; i++) {
      isSorted &= words[i] >= most;
      least = Math.min(least, words[i]);
      most = Math.max(most, words[i]);
    }
    if (isSorted) {
      return;
    }
    int bits = Math.min(MOST_BITS, 31 - Integer.numberOfLeadingZeros(to - from));
    int shift = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(most - least) - bits);
    int buckets = (int) ((most - least) >>> shift) + 1;
    if (bucketsByDepth.size() == depth) {
      bucketsByDepth.add(new int[(1 << MOST_BITS) + 1]);
    }
    int[] ends = bucketsByDepth.get(depth);
    distribute(from, to, least, shift, ends, buckets);
    for (int bucket = 0, start = from; shift > 0 && bucket < buckets; start = ends[bucket++]) {
      if (ends[bucket] - start > 1) {
        sort(start, ends[bucket], depth + 1);
      }
    }
  }

  private void distribute(int from, int to, long least, int shift, int[] ends, int buckets) {
    Arrays.fill(ends, 0, buckets + 1, 0);
    ends[0] = from;
    for (int i = from; i < to; i++) {
      ends[(int) ((words[i] - least) >>> shift) + 1]++;
    }
    for (int bucket = 0; bucket < buckets; bucket++) {
      ends[bucket + 1] += ends[bucket];
    }
    for (int i = from; i < to; i++) {
      int place = ends[(int) ((words[i] - least) >>> shift)]++;
      spareWords[place] = words[i];
      spareValues[place] = values[i];
    }
    System.arraycopy(spareWords, from, words, from, to - from);
    System.arraycopy(spareValues, from, values, from, to - from);
  }

  private void insertionSort(int from, int to) {
    for (int i = from + 1; i < to; i++) {
      long word = words[i];
      int value = values[i];
      int place = i;
      for (; place > from && words[place - 1] > word; place--) {
        words[place] = words[place - 1];
        values[place] = values[place - 1];
      }
      words[place] = word;
      values[place] = value;
    }
  }
}
