package io.faro.moe;

import org.junit.jupiter.api.BeforeAll;

class CudaLayerTest extends LayerContract {
  @BeforeAll
  static void needsAGpu() {
    Gpu.assumePresent();
  }

  @Override
  Device device() {
    return Device.cuda(0);
  }
}
