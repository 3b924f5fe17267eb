package io.faro.shuffle.memory;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/**
 * A weight for each entry of some {@link Records}, and random samples of entries of like weight.
 * Weights are kept in small pages, because one large array would be copied as it grows and would
 * start G1's collections early.
 */
final class EntryWeights {
  /** The weights in a group differ by a factor of at most 8. */
  private static final int GROUP_BITS = 3;

  static final int GROUPS = Integer.SIZE / GROUP_BITS + 1;

  private static final int PAGE_BITS = 14;
  private static final int PAGE_ENTRIES = 1 << PAGE_BITS;

  private final SplittableRandom random = new SplittableRandom(0);
  private final int[] groupSizes = new int[GROUPS];
  private int[][] pages = {new int[64]};
  private int size;

  /** Entries are numbered from 0 without gaps, so {@code entry} is a known one or the next. */
  void add(int entry, long weight) {
    if (entry == size) {
      append();
    }
    int[] page = pages[entry >> PAGE_BITS];
    int before = page[entry & (PAGE_ENTRIES - 1)];
    int after = (int) Math.min(Integer.MAX_VALUE, before + weight);
    page[entry & (PAGE_ENTRIES - 1)] = after;
    groupSizes[groupOf(before)]--;
    groupSizes[groupOf(after)]++;
  }

  private void append() {
    int page = size >> PAGE_BITS;
    if (page == pages.length) {
      pages = Arrays.copyOf(pages, page + 1);
      pages[page] = new int[PAGE_ENTRIES];
    } else if (page == 0 && size == pages[0].length) {
      pages[0] = Arrays.copyOf(pages[0], 2 * size);
    }
    groupSizes[0]++;
    size++;
  }

  private static int groupOf(int weight) {
    return (Integer.SIZE - Integer.numberOfLeadingZeros(weight)) / GROUP_BITS;
  }

  long heapBytes() {
    return (long) Integer.BYTES * pages.length * pages[0].length;
  }

  int groupSize(int group) {
    return groupSizes[group];
  }

  /**
   * About {@code wanted} entries of a group, or all of a smaller one, at random distances so that
   * no pattern hides.
   */
  List<Integer> sample(int group, int wanted) {
    List<Integer> sample = new ArrayList<>();
    int meanGap = (groupSizes[group] - 1) / wanted;
    if (meanGap > 1000 && groupSizes[group] > size / 16) {
      // Drawing from all entries finds a large group's sooner than a pass over them.
      random
          .ints(0, size)
          .filter(entry -> groupOf(pages[entry >> PAGE_BITS][entry & (PAGE_ENTRIES - 1)]) == group)
          .distinct()
          .limit(wanted)
          .forEach(sample::add);
      return sample;
    }
    int left = groupSizes[group];
    int untilNext = gap(meanGap);
    for (int first = 0; left > 0; first += PAGE_ENTRIES) {
      int[] page = pages[first >> PAGE_BITS];
      for (int i = 0, end = Math.min(PAGE_ENTRIES, size - first); i < end; i++) {
        if (groupOf(page[i]) == group) {
          left--;
          if (untilNext-- == 0) {
            sample.add(first + i);
            untilNext = gap(meanGap);
          }
        }
      }
    }
    return sample;
  }

  private int gap(int mean) {
    return mean <= 0 ? 0 : random.nextInt(mean / 2, mean + mean / 2 + 2);
  }
}
