package io.faro.spark.sort;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class WordSortTest {
  @Test
  void sortsAnyRangeOfWordsStably() {
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 300; round++) {
      int count = random.nextInt(1 << random.nextInt(1, 14));
      long mask = random.nextLong() & random.nextLong() >> random.nextInt(64);
      long base = random.nextLong();
      long[] words =
          LongStream.generate(() -> base + (random.nextLong() & mask)).limit(count).toArray();
      int[] indexes = IntStream.range(0, count).toArray();
      WordSort sort = new WordSort(indexes, count);
      System.arraycopy(words, 0, sort.words, 0, count);
      sort.sort(0, count);
      assertThat(indexes)
          .as("round %d", round)
          .isEqualTo(
              IntStream.range(0, count)
                  .boxed()
                  .sorted(Comparator.comparingLong(i -> words[i]))
                  .mapToInt(i -> i)
                  .toArray());
    }
  }
}
