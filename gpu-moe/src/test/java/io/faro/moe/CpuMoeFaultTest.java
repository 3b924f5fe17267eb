package io.faro.moe;

class CpuMoeFaultTest extends MoeFaultContract {
  @Override
  Device device() {
    return Device.cpu();
  }
}
