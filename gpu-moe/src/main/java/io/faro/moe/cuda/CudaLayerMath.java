package io.faro.moe.cuda;

import static io.faro.moe.cuda.CudaDriver.check;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.LayerMath;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Locale;
import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/** {@link LayerMath} on cuBLAS and the kernels of {@code layer.cuh}. */
final class CudaLayerMath implements LayerMath {
  private static final int BLOCK_THREADS = 256;
  private static final int WARP = 32;
  private static final int WIDE_BYTES = 16;
  private static final int STEP_BYTES = 40;

  private final Runnable enter;
  private final Encoding type;
  private final CUstream stream;
  private final Cublas cublas;
  private final CUfunction choose;
  private final CUfunction activateWide;
  private final CUfunction activateAny;
  private final CUfunction addGated;
  private final ByteBuffer step =
      ByteBuffer.allocateDirect(STEP_BYTES).order(ByteOrder.nativeOrder());
  private final Pointer argumentList = Pointer.to(Pointer.to(step));

  /** {@code enter} makes the device's context current. */
  CudaLayerMath(Kernels kernels, Runnable enter, Encoding type, long stream) {
    this.enter = enter;
    this.type = type;
    this.stream = CudaDriver.stream(stream);
    enter.run();
    String name = type.name().toLowerCase(Locale.ROOT);
    choose = kernels.function("choose_experts");
    activateWide = kernels.function("activate_" + name + "_wide");
    activateAny = kernels.function("activate_" + name + "_any");
    addGated = kernels.function("add_gated_" + name);
    cublas = new Cublas(stream);
  }

  @Override
  public void multiply(
      long out, Encoding outType, long in, long weights, int rows, int outputs, int inputs) {
    enter.run();
    cublas.multiply(out, outType, in, weights, type, rows, outputs, inputs);
  }

  @Override
  public void activate(long out, long in, int rows, int width) {
    boolean wide = (out | in | (long) width * type.bytes) % WIDE_BYTES == 0;
    describe(out, in, 0, rows, width);
    launch(
        wide ? activateWide : activateAny,
        (long) rows * width / (wide ? WIDE_BYTES / type.bytes : 1));
  }

  @Override
  public void choose(
      long ids, long weights, long logits, int rows, int experts, int topK, boolean normalise) {
    describe(ids, logits, weights, rows, experts).putInt(topK).putInt(normalise ? 1 : 0);
    launch(choose, (long) rows * WARP);
  }

  @Override
  public void addGated(long out, long in, long logits, int rows, int width) {
    describe(out, in, logits, rows, width);
    launch(addGated, (long) rows * width);
  }

  private ByteBuffer describe(long out, long in, long floats, int rows, int width) {
    return step.clear().putLong(out).putLong(in).putLong(floats).putInt(rows).putInt(width);
  }

  private void launch(CUfunction function, long threads) {
    enter.run();
    int blocks = Math.toIntExact((threads + BLOCK_THREADS - 1) / BLOCK_THREADS);
    check(
        JCudaDriver.cuLaunchKernel(
            function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream, argumentList, null));
  }

  @Override
  public void close() {
    cublas.close();
  }
}
