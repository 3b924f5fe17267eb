package io.faro.moe.cuda;

import static io.faro.moe.cuda.CudaDriver.check;
import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import jcuda.Pointer;
import jcuda.driver.*;
import jcuda.driver.CUfunction;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/** The compiled kernels in one context, and their launch shapes. Not thread-safe. */
final class Kernels implements AutoCloseable {
  private static final int WARP = 32;
  private static final int WIDE_BYTES = 16;
  private static final int BLOCK_THREADS = 128;
  private static final int PHASED_WARPS = 32;

  /** With fewer writes for each read, the pauses between phases cost more than they save. */
  private static final int MIN_PHASED_TOP_K = 6;

  private static final int MAX_LAYOUT_SHARED_BYTES = 80 << 10;

  // How many accesses a lane makes, as in scatter.cuh.
  private static final int SCATTER_UNITS = 2;
  private static final int FP8_UNITS = 4;

  private record Variants(CUfunction wide, CUfunction any) {}

  private final CUmodule module;
  private final ByteBuffer arguments =
      ByteBuffer.allocateDirect(KernelJob.BYTES).order(ByteOrder.nativeOrder());
  private final Pointer argumentList = Pointer.to(Pointer.to(arguments));
  private final CUfunction layout;
  private final CUfunction phased;
  private final int multiprocessors;
  private final int maxSharedBytes;
  private final Variants scatter;
  private final Variants expand;
  private final Map<Encoding, Variants> quantise = new EnumMap<>(Encoding.class);
  private final Map<Encoding, Variants> reduce = new EnumMap<>(Encoding.class);
  private final Map<Encoding, Variants> gather = new EnumMap<>(Encoding.class);

  Kernels(byte[] image, CUdevice device) {
    module = load(image);
    layout = function("layout");
    allowSharedBytes(layout, MAX_LAYOUT_SHARED_BYTES);
    multiprocessors =
        attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    maxSharedBytes =
        attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    phased = function("scatter_phased");
    allowSharedBytes(phased, maxSharedBytes);
    scatter = variants("scatter");
    expand = variants("expand");
    for (Encoding type : List.of(Encoding.BF16, Encoding.FP16, Encoding.FP32)) {
      String name = type.name().toLowerCase(Locale.ROOT);
      quantise.put(type, variants("quantise_" + name));
      reduce.put(type, variants("reduce_" + name));
      gather.put(type, variants("gather_" + name));
    }
  }

  static CUmodule load(byte[] image) {
    CUmodule loaded = new CUmodule();
    int status = JCudaDriver.cuModuleLoadData(loaded, image);
    if (status != CUresult.CUDA_SUCCESS) {
      throw new IllegalStateException(
          "Cannot load Faro's kernels: "
              + CUresult.stringFor(status)
              + ". They need compute capability 8.0 or later, and a driver as new as the nvcc that built them");
    }
    return loaded;
  }

  static int attribute(CUdevice device, int which) {
    int[] value = {0};
    check(JCudaDriver.cuDeviceGetAttribute(value, which, device));
    return value[0];
  }

  private static void allowSharedBytes(CUfunction function, int bytes) {
    check(
        JCudaDriver.cuFuncSetAttribute(
            function, CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes));
  }

  static byte[] image(String name) {
    try (InputStream in = Kernels.class.getResourceAsStream(name + ".fatbin")) {
      if (in == null) {
        throw new IllegalStateException(
            "This faro-moe.jar is CPU only, because it was built without kernels. Build it on x86-64 without NVCC=none, or use the CPU back end");
      }
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Variants variants(String name) {
    return new Variants(function(name + "_wide"), function(name + "_any"));
  }

  CUfunction function(String name) {
    CUfunction function = new CUfunction();
    check(JCudaDriver.cuModuleGetFunction(function, module, name));
    return function;
  }

  void launch(KernelJob.Kernel kernel, KernelJob job, CUstream stream) {
    Shape shape = job.shape;
    job.writeTo(arguments);
    int wideValues = WIDE_BYTES / shape.type().bytes;
    if (kernel == KernelJob.Kernel.LAYOUT) {
      launch(
          layout, shape.chunks(job.count), Shape.CHUNK, WARP * Short.BYTES * shape.bins(), stream);
    } else if (kernel == KernelJob.Kernel.GATHER || kernel == KernelJob.Kernel.REDUCE) {
      boolean wide = (job.output | shape.outputBytes()) % WIDE_BYTES == 0;
      Variants variants =
          requireNonNull((kernel == KernelJob.Kernel.GATHER ? gather : reduce).get(shape.type()));
      launchOverRows(variants, wide, job.count, shape.hidden(), wide ? wideValues : 1, stream);
    } else if (kernel == KernelJob.Kernel.SCATTER && shape.fp8()) {
      boolean wide = (job.tokens | shape.outputBytes()) % WIDE_BYTES == 0;
      launchOverRows(
          requireNonNull(quantise.get(shape.type())),
          wide,
          job.count,
          shape.hidden(),
          (wide ? wideValues : 4) * FP8_UNITS,
          stream);
    } else {
      boolean wide = (job.tokens | shape.rowBytes()) % WIDE_BYTES == 0;
      if (wide && kernel == KernelJob.Kernel.SCATTER && launchPhased(job, stream)) {
        return;
      }
      launchOverRows(
          kernel == KernelJob.Kernel.SCATTER ? scatter : expand,
          wide,
          job.count,
          shape.rowBytes(),
          (wide ? WIDE_BYTES : 1) * SCATTER_UNITS,
          stream);
    }
  }

  void launchCopy(long target, long source, int bytes, CUstream stream) {
    Pointer all =
        Pointer.to(
            Pointer.to(new long[] {target}),
            Pointer.to(new long[] {source}),
            Pointer.to(new int[] {bytes}));
    check(
        JCudaDriver.cuLaunchKernel(
            function("copy_bytes"), 1, 1, 1, BLOCK_THREADS, 1, 1, 0, stream, all, null));
  }

  /** A warp for each segment of a row. {@code rowLength} and {@code laneLength} share a unit. */
  private void launchOverRows(
      Variants variants, boolean wide, int rows, int rowLength, int laneLength, CUstream stream) {
    long threads = (long) rows * ((rowLength + WARP * laneLength - 1) / (WARP * laneLength)) * WARP;
    if (threads > 0) {
      launch(
          wide ? variants.wide() : variants.any(),
          Math.toIntExact((threads + BLOCK_THREADS - 1) / BLOCK_THREADS),
          BLOCK_THREADS,
          0,
          stream);
    }
  }

  /** Only if rows are long enough to fill shared memory, and the batch fills it at least once. */
  private boolean launchPhased(KernelJob job, CUstream stream) {
    int accessBytes = WARP * WIDE_BYTES;
    int accesses = (job.shape.rowBytes() + accessBytes - 1) / accessBytes;
    int most = maxSharedBytes / PHASED_WARPS / accessBytes;
    int segments = (accesses + most - 1) / most;
    long all = (long) job.count * segments;
    boolean worthwhile =
        job.shape.topK() >= MIN_PHASED_TOP_K
            && 2 * accesses > most
            && all >= (long) multiprocessors * PHASED_WARPS
            && all < Integer.MAX_VALUE / 2;
    if (worthwhile) {
      launch(
          phased,
          multiprocessors,
          PHASED_WARPS * WARP,
          PHASED_WARPS * ((accesses + segments - 1) / segments) * accessBytes,
          stream);
    }
    return worthwhile;
  }

  private void launch(
      CUfunction function, int blocks, int threads, int sharedBytes, CUstream stream) {
    check(
        JCudaDriver.cuLaunchKernel(
            function, blocks, 1, 1, threads, 1, 1, sharedBytes, stream, argumentList, null));
  }

  @Override
  public void close() {
    JCudaDriver.cuModuleUnload(module);
  }
}
