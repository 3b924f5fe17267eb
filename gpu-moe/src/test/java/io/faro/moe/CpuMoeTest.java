package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class CpuMoeTest extends MoeContract {
  @Override
  Device device() {
    return Device.cpu();
  }

  @Test
  void anAbsentGpuIsAnErrorAndNeverTheCpu() {
    assertThatThrownBy(
            () -> MoeContext.open(MoeConfig.of(1, 2, 1, 8, 1, ElementType.FP32), Device.cuda(99)))
        .hasMessageMatching("(?s).*use the CPU back end|There is no GPU 99.*");
  }
}
