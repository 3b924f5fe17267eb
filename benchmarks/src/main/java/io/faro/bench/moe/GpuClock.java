package io.faro.bench.moe;

import static io.faro.moe.cuda.CudaDriver.check;

import io.faro.moe.DeviceBuffer;
import io.faro.moe.DeviceStream;
import io.faro.moe.MoeContext;
import io.faro.moe.backend.HostMemory;
import java.io.IOException;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * Times work on a stream with CUDA events. The work queues up behind ballast, so the host's time
 * does not count.
 */
final class GpuClock {
  static final int TURNS = 5;
  private static final long COPY_BYTES = 1L << 30;
  private static final int PCIE_BYTES = 256 << 20;

  interface Work {
    void start() throws IOException;
  }

  private final MoeContext context;
  private final DeviceStream stream;
  private final DeviceBuffer source;
  private final DeviceBuffer target;

  GpuClock(MoeContext context, DeviceStream stream) {
    this.context = context;
    this.stream = stream;
    source = context.allocate(COPY_BYTES);
    target = context.allocate(COPY_BYTES);
  }

  /** For each call. One more comes first, so the caches hold what they would in steady state. */
  double microseconds(int calls, Work work) throws IOException {
    CUstream queue = io.faro.moe.cuda.CudaDriver.stream(stream.handle());
    CUevent start = new CUevent();
    CUevent end = new CUevent();
    for (int i = 0; i < 20; i++) {
      source.fill((byte) i, stream);
    }
    check(JCudaDriver.cuEventCreate(start, 0));
    check(JCudaDriver.cuEventCreate(end, 0));
    work.start();
    check(JCudaDriver.cuEventRecord(start, queue));
    for (int call = 0; call < calls; call++) {
      work.start();
    }
    check(JCudaDriver.cuEventRecord(end, queue));
    stream.synchronize();
    float[] ms = {0};
    check(JCudaDriver.cuEventElapsedTime(ms, start, end));
    check(JCudaDriver.cuEventDestroy(start));
    check(JCudaDriver.cuEventDestroy(end));
    return 1000.0 * ms[0] / calls;
  }

  /** Bytes read and written in a microsecond. */
  double copyRate() throws IOException {
    return 2 * COPY_BYTES / microseconds(4, () -> target.copyFrom(source, stream));
  }

  /** Bytes in a microsecond from pinned host memory. */
  double pcieRate() throws IOException {
    jcuda.Pointer host = new jcuda.Pointer();
    check(JCudaDriver.cuMemHostAlloc(host, PCIE_BYTES, 0));
    try {
      DeviceBuffer pinned =
          context.wrap(HostMemory.addressOf(host.getByteBuffer(0, PCIE_BYTES)), PCIE_BYTES);
      return PCIE_BYTES / microseconds(4, () -> target.copyFrom(pinned, stream));
    } finally {
      check(JCudaDriver.cuMemFreeHost(host));
    }
  }
}
