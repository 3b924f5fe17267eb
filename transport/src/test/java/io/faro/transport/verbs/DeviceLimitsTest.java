package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Test;

class DeviceLimitsTest {
  @Test
  void smallLimitsAreHonouredAndBoundlessOnesCut() throws IOException {
    assertThat(DeviceLimits.of(new long[] {16, 256, 100, 65536, 0}))
        .isEqualTo(new DeviceLimits(16, 256, 100, 65536, 1));
    assertThat(DeviceLimits.of(new long[] {-1, -1, -1, 1L << 31, 8}))
        .isEqualTo(new DeviceLimits(64, Integer.MAX_VALUE, Integer.MAX_VALUE, 1 << 30, 8));
  }

  @Test
  void aLargestMessageOfZeroIsUnknown() throws IOException {
    assertThat(DeviceLimits.of(new long[] {64, 4096, 100, 0, 1}).maxTransferBytes())
        .isEqualTo(1 << 20);
  }

  @Test
  void uselessLimitsAreRefused() {
    assertThatThrownBy(() -> DeviceLimits.of(new long[] {0, 0, 0, 0, 0}))
        .hasMessageContaining("too low");
  }

  @Test
  void completionQueuesTakeAnEighthOfTheBudgetAtMostAndServeTheShufflesConnections()
      throws IOException {
    DeviceLimits limits = DeviceLimits.of(new long[] {1024, 1 << 22, 1 << 20, 1 << 30, 8});
    for (long budget : new long[] {16 << 20, 96 << 20, 204 << 20, 2L << 30}) {
      for (int devices : new int[] {1, 2, 8}) {
        int each = limits.connectionsOfAQueue(2048, budget, devices, 2);
        assertThat(2L * devices * limits.completionQueueBytes(each))
            .isLessThanOrEqualTo(budget / 8);
        assertThat(2L * devices * each)
            .isGreaterThanOrEqualTo(Math.min(2048, budget / (128 << 10)));
      }
    }
  }
}
