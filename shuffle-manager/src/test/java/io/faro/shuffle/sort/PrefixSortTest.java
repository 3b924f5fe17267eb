package io.faro.shuffle.sort;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

class PrefixSortTest {
  private final SplittableRandom random = new SplittableRandom(1);

  /** Checks the result against a stable sort, and returns the comparisons for each record. */
  @SuppressWarnings("unchecked")
  private static <K> double check(int count, Supplier<K> keys, Comparator<K> ordering) {
    Tuple2<K, Integer>[] records =
        IntStream.range(0, count).mapToObj(i -> new Tuple2<>(keys.get(), i)).toArray(Tuple2[]::new);
    List<Integer> expected =
        Stream.of(records)
            .sorted(Comparator.comparing(Tuple2::_1, ordering))
            .map(Tuple2::_2)
            .toList();
    AtomicLong comparisons = new AtomicLong();
    PrefixSort.sort(
        records,
        count,
        (a, b) -> {
          comparisons.incrementAndGet();
          return ordering.compare(a, b);
        });
    assertThat(Stream.of(records).map(Tuple2::_2).toList()).isEqualTo(expected);
    return (double) comparisons.get() / count;
  }

  private byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  @Test
  void commonKeysNeedAboutOneComparisonEach() {
    assertThat(check(20_000, () -> random.nextLong(), Long::compare)).isLessThan(2);
    assertThat(check(20_000, () -> random.nextInt(-50, 50), Comparator.<Integer>reverseOrder()))
        .isLessThan(2);
    assertThat(check(20_000, () -> random.nextDouble(-1, 1), Comparator.naturalOrder()))
        .isLessThan(2);
    assertThat(
            check(
                20_000,
                () -> "https://example.org/" + Long.toString(random.nextLong() >>> 1, 36),
                Comparator.naturalOrder()))
        .isLessThan(2);
    assertThat(check(20_000, () -> bytes(10), Arrays::compareUnsigned)).isLessThan(2);
    assertThat(
            check(
                20_000,
                () -> new Tuple2<>(random.nextLong(), "x"),
                Comparator.comparing(Tuple2::_1)))
        .isLessThan(2);
  }

  @Test
  void anyOrderingIsRightAndStable() {
    for (int count : new int[] {0, 1, 255, 256, 5000}) {
      check(count, () -> random.nextLong(1000), Comparator.comparing(n -> n % 7));
      check(count, () -> random.nextLong(1000), Comparator.comparing(n -> n / 10));
      check(count, () -> random.nextLong(1000), Comparator.comparing(n -> -n / 10));
      check(count, () -> bytes(random.nextInt(3)), Arrays::compare);
      check(
          count,
          () -> random.nextInt(9) == 0 ? null : "aAbB€".substring(random.nextInt(5)),
          Comparator.nullsLast(String.CASE_INSENSITIVE_ORDER));
      check(
          count,
          () ->
              new double[] {Double.NaN, 0.0, -0.0, Double.NEGATIVE_INFINITY, 1}[random.nextInt(5)],
          Comparator.naturalOrder());
      check(count, () -> 5, Comparator.naturalOrder());
    }
  }
}
