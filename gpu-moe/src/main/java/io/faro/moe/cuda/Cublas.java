package io.faro.moe.cuda;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import jcuda.driver.JCudaDriver;

/** One cuBLAS handle on one stream. The library may be CUDA 12's or 13's. Not thread-safe. */
final class Cublas implements AutoCloseable {
  private static final int CUDA_13 = 13_000;

  // The values of cuBLAS's enums.
  private static final int AS_IS = 0;
  private static final int TRANSPOSED = 1;
  private static final int COMPUTE_32F = 68;
  private static final int DEFAULT_ALGORITHM = -1;
  private static final int NO_REDUCED_PRECISION_SUMS = 16;

  private static final ByteBuffer ONE_AND_ZERO =
      ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder()).putFloat(0, 1);
  private static boolean loaded;

  private final long handle;
  private final long one;

  /** The device's context must be current, here and in every call. */
  Cublas(long stream) {
    load();
    long[] created = {0};
    check(cublasCreate_v2(created));
    handle = created[0];
    one = HostMemory.addressOf(ONE_AND_ZERO);
    check(cublasSetStream_v2(handle, stream));
    check(cublasSetMathMode(handle, NO_REDUCED_PRECISION_SUMS));
  }

  /** cuBLAS 13 loads on an older driver too, and fails only when it is used. */
  static List<String> librariesFor(int driverVersion) {
    return driverVersion >= CUDA_13
        ? List.of("libcublas.so.13", "libcublas.so.12")
        : List.of("libcublas.so.12");
  }

  static synchronized void load() {
    int[] driverVersion = {0};
    CudaDriver.check(JCudaDriver.cuDriverGetVersion(driverVersion));
    List<String> libraries = librariesFor(driverVersion[0]);
    List<String> problems = new ArrayList<>();
    for (int i = 0; !loaded && i < libraries.size(); i++) {
      try {
        Native.register(Cublas.class, NativeLibrary.getInstance(libraries.get(i)));
        loaded = true;
      } catch (UnsatisfiedLinkError e) {
        problems.add(String.valueOf(e.getMessage()));
      }
    }
    if (!loaded) {
      throw new IllegalStateException(
          "The built-in router and experts need cuBLAS. Install one of %s, which this driver supports, and put it on LD_LIBRARY_PATH, or use the CPU back end. %s"
              .formatted(libraries, problems));
    }
  }

  /** cuBLAS is column-major, so it computes the transposed product. */
  void multiply(
      long out,
      Encoding outType,
      long in,
      long weights,
      Encoding type,
      int rows,
      int outputs,
      int inputs) {
    check(
        cublasGemmEx(
            handle,
            TRANSPOSED,
            AS_IS,
            outputs,
            rows,
            inputs,
            one,
            weights,
            code(type),
            inputs,
            in,
            code(type),
            inputs,
            one + Float.BYTES,
            out,
            code(outType),
            outputs,
            COMPUTE_32F,
            DEFAULT_ALGORITHM));
  }

  private static int code(Encoding type) {
    return switch (type) {
      case FP32 -> 0;
      case FP16 -> 2;
      case BF16 -> 14;
      case FP8 -> throw new IllegalArgumentException("No product takes FP8");
    };
  }

  private static void check(int status) {
    if (status != 0) {
      throw new IllegalStateException("cuBLAS failed: " + cublasGetStatusString(status));
    }
  }

  @Override
  public void close() {
    cublasDestroy_v2(handle);
  }

  private static native int cublasCreate_v2(long[] handle);

  private static native int cublasDestroy_v2(long handle);

  private static native int cublasSetStream_v2(long handle, long stream);

  private static native int cublasSetMathMode(long handle, int mode);

  private static native String cublasGetStatusString(int status);

  private static native int cublasGemmEx(
      long handle,
      int opA,
      int opB,
      int m,
      int n,
      int k,
      long alpha,
      long a,
      int typeA,
      int strideA,
      long b,
      int typeB,
      int strideB,
      long beta,
      long c,
      int typeC,
      int strideC,
      int compute,
      int algorithm);
}
