package io.faro.shuffle.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Product2;
import scala.Tuple2;

/** Estimates beside sizes that are known. Nothing is allowed, so each is near its limit. */
class SizeEstimateTest {
  private static final long[] SHARED = new long[1 << 19];

  /** A key is its entry's number, and a value replaces the one before it. */
  private static final class Table implements Records<Integer, Object, Object> {
    final List<Object> values = new ArrayList<>();
    final SizeEstimate estimate;

    Table(boolean allocatedHere) {
      estimate = new SizeEstimate(this, allocatedHere);
    }

    long put(int entry, Object value) {
      estimate.noteUpdate(insert(new Tuple2<>(entry, value)), 0);
      return estimate.bytes();
    }

    long fill(int count, IntFunction<Object> value) {
      for (int i = 0; i < count; i++) {
        put(size(), value.apply(i));
      }
      return estimate.bytes();
    }

    @Override
    public int insert(Product2<Integer, Object> record) {
      if (record._1() == size()) {
        values.add(null);
      }
      values.set(record._1(), record._2());
      return record._1();
    }

    @Override
    public int size() {
      return values.size();
    }

    @Override
    public Tuple2<Integer, Object> get(int entry) {
      return new Tuple2<>(null, values.get(entry));
    }

    @Override
    public long overheadBytes() {
      return 0;
    }
  }

  private static void assertAbout(long estimate, long truth) {
    assertThat(estimate).isBetween(truth * 3 / 4, truth * 3 / 2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void largeRecordsAfterManySmallOnes(boolean allocatedHere) {
    Table table = new Table(allocatedHere);
    assertAbout(table.fill(200_000, i -> new byte[8]), 200_000 * 28);
    assertAbout(table.fill(60, i -> new byte[1 << 20]), 66L << 20);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void oneHugeRecordInTenThousand(boolean allocatedHere) {
    long estimate =
        new Table(allocatedHere).fill(300_000, i -> new byte[i % 10_007 == 5000 ? 3 << 20 : 8]);
    assertAbout(estimate, (90L << 20) + 300_000 * 28);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 16, 100, 1000})
  void largeRecordsAtRegularDistances(int period) {
    assertAbout(
        new Table(true).fill(1000 * period, i -> new byte[i % period == 1 ? 50_000 : 8]),
        50_000_000 + 28_000L * period);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSharedObjectCountsOnceEvenIfItAppearsLate(boolean allocatedHere) {
    Table table = new Table(allocatedHere);
    table.fill(50_000, i -> new Object[1]);
    assertAbout(table.fill(500_000, i -> new Object[] {SHARED}), 550_000 * 28 + (4 << 20));
  }

  @Test
  void aLargeSharedObjectDoesNotMakeTheFirstRecordsLookLarge() {
    long[] model = new long[8 << 20];
    assertThat(new Table(false).fill(31, i -> new Object[] {model})).isLessThan(5 << 20);
  }

  @Test
  void anObjectThatWasThereBeforeTheFirstRecordIsNeverCharged() {
    long[] model = new long[8 << 20];
    assertAbout(new Table(false).fill(100_000, i -> new Object[] {model}), 100_000 * 28);
  }

  @ParameterizedTest
  @CsvSource({"16,1", "200,1", "1,25"})
  void manySharedObjectsOrOneThatFewRecordsReachCountOnce(int objects, int period) {
    long[][] shared = new long[objects][(4 << 20) / objects];
    Table table = new Table(false);
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < 200_000; i++) {
      Object[] value = {random.nextInt(period) == 0 ? shared[random.nextInt(objects)] : null};
      assertThat(table.put(i, value)).isLessThan(80 << 20);
    }
  }

  @Test
  void recordsThatAnotherThreadMadeAreCharged() {
    byte[][] made = new byte[2000][20_000];
    assertAbout(new Table(false).fill(made.length, i -> made[i]), 40_000_000);
  }

  @Test
  @SuppressWarnings("unchecked")
  void aFewHotKeysAmongManyColdOnes() {
    Table table = new Table(true);
    table.fill(100_000, i -> new ArrayList<byte[]>());
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < 400_000; i++) {
      int entry = ((int) Math.pow(100_000, Math.pow(random.nextDouble(), 3))) * 7919 % 100_000;
      List<byte[]> group = (List<byte[]>) table.values.get(entry);
      group.add(new byte[200]);
      table.put(entry, group);
    }
    assertAbout(table.estimate.bytes(), 400_000 * 222 + 100_000 * 40);
  }

  @Test
  void recordsThatShrink() {
    Table table = new Table(false);
    assertAbout(table.fill(1000, i -> new byte[50_000]), 50_000_000);
    for (int i = 0; i < 5000; i++) {
      table.put(i % 1000, new byte[1000]);
    }
    assertAbout(table.estimate.bytes(), 1_020_000);
  }
}
