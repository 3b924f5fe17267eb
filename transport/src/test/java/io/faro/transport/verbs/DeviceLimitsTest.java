package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Test;

class DeviceLimitsTest {
  @Test
  void smallLimitsAreHonouredAndBoundlessOnesCut() throws IOException {
    assertThat(DeviceLimits.of(new long[] {1, 16, 256, 100, 65536, 0}))
        .isEqualTo(new DeviceLimits(true, 16, 256, 100, 65536, 1));
    assertThat(DeviceLimits.of(new long[] {0, -1, -1, -1, 1L << 31, 8}))
        .isEqualTo(new DeviceLimits(false, 64, Integer.MAX_VALUE, Integer.MAX_VALUE, 1 << 30, 8));
  }

  @Test
  void uselessLimitsAreRefused() {
    assertThatThrownBy(() -> DeviceLimits.of(new long[] {1, 0, 0, 0, 0, 0}))
        .hasMessageContaining("too low");
  }
}
