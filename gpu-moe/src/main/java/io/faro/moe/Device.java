package io.faro.moe;

import io.faro.moe.backend.Backend;
import io.faro.moe.cpu.CpuBackend;
import io.faro.moe.cuda.CudaBackend;
import java.util.function.Supplier;

/**
 * Where a rank's memory is and its kernels run. Nothing ever falls back from one back end to the
 * other.
 */
public final class Device {
  private final String name;
  private final Supplier<Backend> opener;

  Device(String name, Supplier<Backend> opener) {
    this.name = name;
    this.opener = opener;
  }

  public static Device cpu() {
    return new Device(CpuBackend.NAME, CpuBackend::new);
  }

  /** A GPU, by CUDA's number in this process. Opening a context says if there is none. */
  public static Device cuda(int ordinal) {
    return new Device(CudaBackend.NAME + ":" + ordinal, () -> new CudaBackend(ordinal));
  }

  Backend open() {
    return opener.get();
  }

  @Override
  public String toString() {
    return name;
  }
}
