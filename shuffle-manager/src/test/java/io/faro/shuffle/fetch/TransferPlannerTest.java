package io.faro.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TransferPlannerTest {
  private final TransferPlanner planner = new TransferPlanner(1000, Integer.MAX_VALUE, 0);

  @Test
  void readableRangesComeFirstAndOtherwiseKeepTheirOrder() {
    assertThat(TransferPlanner.order(5, range -> range % 2 == 1)).containsExactly(1, 3, 0, 2, 4);
  }

  @Test
  void aTransferEndsAtAFullBufferAtAChangeOfRouteAndAtTheLimits() {
    assertThat(planner.nextData(0, 0, 9, position -> 250, position -> true))
        .isEqualTo(new Transfer.Ranges(0, 4, 1000));
    assertThat(planner.nextData(0, 0, 9, position -> 10, position -> position < 3))
        .isEqualTo(new Transfer.Ranges(0, 3, 30));
    assertThat(planner.nextData(0, 0, 900, position -> 1, position -> false))
        .isEqualTo(new Transfer.Ranges(0, 200, 200));
    assertThat(new TransferPlanner(1000, 2, 0).nextData(5, 0, 9, position -> 1, position -> true))
        .isEqualTo(new Transfer.Ranges(5, 7, 2));
  }

  @Test
  void indexEntriesAreNotLimitedAsBlocksAre() {
    assertThat(new TransferPlanner(1000, 2, 0).nextIndex(0, 9, position -> 32, position -> true))
        .isEqualTo(new Transfer.Index(0, 9, 288));
  }

  @Test
  void aRangeAboveTwoGibibytesGoesInParts() {
    long bytes = (3L << 30) + 7;
    assertThat(planner.nextData(4, 0, 9, position -> bytes, position -> true))
        .isEqualTo(new Transfer.RangePart(4, 0, 1000));
    assertThat(planner.nextData(4, bytes - 7, 9, position -> bytes, position -> true))
        .isEqualTo(new Transfer.RangePart(4, bytes - 7, 7));
  }

  @Test
  void aLongBatchOfReadsBecomesSeveralWrites() {
    assertThat(TransferPlanner.splitForWrite(new Transfer.Index(10, 460, 900), position -> 2))
        .containsExactly(
            new Transfer.Index(10, 210, 400),
            new Transfer.Index(210, 410, 400),
            new Transfer.Index(410, 460, 100));
  }

  @Test
  void randomRangesAreCoveredOnceByTransfersThatFit() {
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 500; round++) {
      long[] sizes = random.longs(1 + random.nextInt(500), 1, 2L << random.nextInt(13)).toArray();
      int readable = random.nextInt(sizes.length + 1);
      int maxRanges = 1 + random.nextInt(400);
      long[] covered = new long[sizes.length];
      for (int from = 0; from < sizes.length; ) {
        Transfer next =
            new TransferPlanner(1000, maxRanges, 0)
                .nextData(
                    from,
                    covered[from],
                    sizes.length,
                    position -> sizes[position],
                    position -> position < readable);
        assertThat(next.lengthBytes()).isBetween(1, 1000);
        assertThat(next.to() - from)
            .isBetween(1, from < readable ? maxRanges : Math.min(200, maxRanges));
        assertThat(next.to() <= readable).isEqualTo(from < readable);
        if (next instanceof Transfer.RangePart part) {
          assertThat(part.skipBytes()).isEqualTo(covered[from]);
          covered[from] += part.lengthBytes();
        } else {
          System.arraycopy(sizes, from, covered, from, next.to() - from);
          assertThat(Arrays.stream(sizes, from, next.to()).sum()).isEqualTo(next.lengthBytes());
        }
        from = covered[from] == sizes[from] ? next.to() : from;
      }
      assertThat(covered).isEqualTo(sizes);
    }
  }
}
