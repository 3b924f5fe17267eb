package io.faro.sql.joinfilter.keys;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeyCollectorTest {
  private static final int LIMIT = 64 << 10;
  private static final int HEADER = 32;

  /** As tasks do it: each collects a part, and one merges their bytes. */
  private static Optional<KeyFilter> collect(long[] keys, int parts, int limit) {
    KeyCollector all = new KeyCollector(limit);
    for (int part = 0; part < parts; part++) {
      KeyCollector own = new KeyCollector(limit);
      Arrays.stream(keys, keys.length * part / parts, keys.length * (part + 1) / parts)
          .forEach(own::add);
      byte[] state = own.toBytes();
      assertThat(state.length).isLessThanOrEqualTo(2 * limit);
      all.addAll(KeyCollector.fromBytes(state, limit));
    }
    return all.finish().map(filter -> new KeyFilter(filter.bytes()));
  }

  @Test
  void noKeyIsEverLostAndTheLimitHolds() {
    SplittableRandom random = new SplittableRandom(1);
    long[] centres = {0, -1, 1L << 40, Long.MAX_VALUE, Long.MIN_VALUE};
    Set<String> kinds = new HashSet<>();
    for (int round = 0; round < 400; round++) {
      int limit = 1 << random.nextInt(10, 15);
      LongStream.Builder builder = LongStream.builder();
      for (int cluster = random.nextInt(4); cluster > 0; cluster--) {
        long centre = centres[random.nextInt(round % 2 == 0 ? 2 : centres.length)];
        long width = 1L << random.nextInt(round % 3 == 0 ? 62 : 16);
        random
            .longs(1 << random.nextInt(14), -width, width)
            .forEach(offset -> builder.add(centre + offset));
      }
      long[] keys = round % 5 == 0 ? builder.build().sorted().toArray() : builder.build().toArray();
      Optional<KeyFilter> result = collect(keys, random.nextInt(1, 6), limit);
      kinds.add(result.map(filter -> filter.isExact() ? "bitmap" : "bloom").orElse("none"));
      if (result.isPresent()) {
        KeyFilter filter = result.get();
        assertThat(filter.bytes().length).isLessThanOrEqualTo(HEADER + limit);
        assertThat(Arrays.stream(keys).allMatch(filter::mightContain))
            .as("round %d", round)
            .isTrue();
        assertThat(filter.least()).isEqualTo(Arrays.stream(keys).min().orElse(Long.MAX_VALUE));
        assertThat(filter.greatest()).isEqualTo(Arrays.stream(keys).max().orElse(Long.MIN_VALUE));
        Set<Long> members = Arrays.stream(keys).boxed().collect(Collectors.toSet());
        assertThat(
                !filter.isExact()
                    || Arrays.stream(keys)
                        .allMatch(key -> filter.mightContain(key + 1) == members.contains(key + 1)))
            .as("round %d", round)
            .isTrue();
      }
    }
    assertThat(kinds).containsExactlyInAnyOrder("bitmap", "bloom", "none");
  }

  @Test
  void denseKeysGetABitmapOfTheirRange() {
    KeyFilter filter =
        collect(LongStream.range(2_450_000, 2_850_000).filter(n -> n % 3 == 0).toArray(), 4, LIMIT)
            .orElseThrow();
    assertThat(filter.isExact()).isTrue();
    assertThat(filter.bytes().length).isLessThan(400_000 / 8 + 48 + HEADER);
  }

  @ParameterizedTest
  @ValueSource(ints = {50, 3000, 20_000})
  void sparseKeysGetASmallBloomFilterThatPassesFewOthers(int count) {
    KeyFilter filter =
        collect(LongStream.range(0, count).map(n -> n << 32).toArray(), 3, LIMIT).orElseThrow();
    assertThat(filter.isExact()).isFalse();
    assertThat(filter.bytes().length).isLessThanOrEqualTo(HEADER + 5 * count);
    assertThat(LongStream.range(1, 100_001).filter(filter::mightContain).count()).isLessThan(2000);
  }

  @Test
  void nullIsAKeyOnlyIfItWasCollected() {
    KeyCollector part = new KeyCollector(LIMIT);
    part.addNull();
    KeyCollector all = new KeyCollector(LIMIT);
    all.addAll(KeyCollector.fromBytes(part.toBytes(), LIMIT));
    KeyFilter onlyNull = all.finish().orElseThrow();
    assertThat(onlyNull.containsNull()).isTrue();
    assertThat(onlyNull.mightContain(0)).isFalse();
    assertThat(collect(new long[] {0}, 1, LIMIT).orElseThrow().containsNull()).isFalse();
  }

  @Test
  void aProbePausesWhileItDropsLittleAndThenTriesAgain() {
    KeyFilter filter = collect(new long[] {1}, 1, LIMIT).orElseThrow();
    int rows = 2 * (KeyProbe.TRIAL_ROWS + KeyProbe.PAUSE_ROWS);
    KeyProbe pausing = new KeyProbe(filter, KeyProbe.Mode.MAY_PAUSE);
    assertThat(tested(pausing, 1, rows)).isEqualTo(2 * KeyProbe.TRIAL_ROWS);
    assertThat(tested(pausing, 2, rows)).isEqualTo(rows);
    assertThat(tested(new KeyProbe(filter, KeyProbe.Mode.NEVER_PAUSES), 1, rows)).isEqualTo(rows);
  }

  private static int tested(KeyProbe probe, long key, int rows) {
    int tested = 0;
    for (int row = 0; row < rows; row++) {
      if (probe.getAsBoolean()) {
        tested++;
        assertThat(probe.test(key) == (key == 1)).isTrue();
      }
    }
    return tested;
  }
}
