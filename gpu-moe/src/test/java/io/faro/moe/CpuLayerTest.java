package io.faro.moe;

class CpuLayerTest extends LayerContract {
  @Override
  Device device() {
    return Device.cpu();
  }
}
