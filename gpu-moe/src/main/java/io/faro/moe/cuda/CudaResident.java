package io.faro.moe.cuda;

import static io.faro.moe.cuda.CudaDriver.check;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.ResidentKernel;
import java.util.Locale;
import jcuda.Pointer;
import jcuda.driver.*;

/** Launches {@code resident.cu}. It loads and allocates up front, since either may wait for it. */
final class CudaResident implements ResidentKernel {
  private static final int THREADS = 512;
  private static final int MIN_WORKERS = 2;
  private static final int MAX_WORKERS = 32;
  private static final int CHANNELS_BYTES = 3456;

  /** Each block fills an SM's registers, and the experts need the others. */
  private static final int SMS_FOR_EACH_WORKER = 4;

  private final CudaBackend backend;
  private final int workers;
  private final CUmodule module;
  private final CUfunction function = new CUfunction();
  private final CUstream stream = new CUstream();
  private final long channels;

  CudaResident(CudaBackend backend, int multiprocessors, Encoding type) {
    this.backend = backend;
    workers = Math.max(MIN_WORKERS, Math.min(MAX_WORKERS, multiprocessors / SMS_FOR_EACH_WORKER));
    backend.enter();
    module = Kernels.load(Kernels.image("resident"));
    check(
        JCudaDriver.cuModuleGetFunction(
            function, module, "resident_" + type.name().toLowerCase(Locale.ROOT)));
    channels = backend.allocate((long) workers * CHANNELS_BYTES);
    if (channels == 0) {
      JCudaDriver.cuModuleUnload(module);
      throw new IllegalStateException("The GPU has no memory left for the resident kernel");
    }
    // Streams of one priority share hardware queues, where other work could wait behind the kernel.
    int[] highest = {0};
    check(JCudaDriver.cuCtxGetStreamPriorityRange(new int[1], highest));
    check(
        JCudaDriver.cuStreamCreateWithPriority(
            stream, CUstream_flags.CU_STREAM_NON_BLOCKING, highest[0]));
  }

  @Override
  public void launch(long ringAddress) {
    backend.enter();
    Pointer arguments =
        Pointer.to(Pointer.to(new long[] {ringAddress}), Pointer.to(new long[] {channels}));
    check(
        JCudaDriver.cuLaunchCooperativeKernel(
            function, 1 + workers, 1, 1, THREADS, 1, 1, 0, stream, arguments));
  }

  @Override
  public boolean isRunning() {
    return !backend.isIdle(CudaDriver.handleOf(stream));
  }

  @Override
  public void close() {
    JCudaDriver.cuStreamSynchronize(stream);
    backend.free(channels);
    JCudaDriver.cuStreamDestroy(stream);
    JCudaDriver.cuModuleUnload(module);
  }
}
