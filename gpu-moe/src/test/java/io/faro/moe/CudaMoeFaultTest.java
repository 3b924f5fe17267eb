package io.faro.moe;

import org.junit.jupiter.api.BeforeAll;

class CudaMoeFaultTest extends MoeFaultContract {
  @BeforeAll
  static void needsAGpu() {
    Gpu.assumePresent();
  }

  @Override
  Device device() {
    return Device.cuda(0);
  }
}
