package io.faro.moe;

import io.faro.moe.backend.Backend;
import io.faro.moe.cpu.CpuBackend;
import io.faro.moe.cuda.CudaBackend;

/**
 * Where a rank's memory is and its kernels run. Nothing ever falls back from one back end to the
 * other.
 */
public final class Device {
  private final String name;
  private final int ordinal;

  private Device(String name, int ordinal) {
    this.name = name;
    this.ordinal = ordinal;
  }

  public static Device cpu() {
    return new Device(CpuBackend.NAME, 0);
  }

  /**
   * A GPU, numbered as CUDA numbers them for this process. Opening a context says if there is none.
   */
  public static Device cuda(int ordinal) {
    return new Device(CudaBackend.NAME, ordinal);
  }

  Backend open() {
    return name.equals(CpuBackend.NAME) ? new CpuBackend() : new CudaBackend(ordinal);
  }

  @Override
  public String toString() {
    return name.equals(CpuBackend.NAME) ? name : name + ":" + ordinal;
  }
}
