package io.faro.bench.moe;

import static io.faro.moe.cuda.CudaDriver.check;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.cuda.CudaDriver;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import jcuda.Pointer;
import jcuda.driver.*;

/** The ring's baselines: a kernel that is launched for each addition, on mapped host memory too. */
final class LaunchedSums implements AutoCloseable {
  private static final String KERNEL =
      """
      .version 7.0
      .target sm_80
      .address_size 64
      .visible .entry add(.param .u64 floats) {
        .reg .u32 lane; .reg .u64 at; .reg .f32 a, b;
        ld.param.u64 at, [floats];
        mov.u32 lane, %tid.x;
        mad.wide.u32 at, lane, 4, at;
        ld.global.f32 a, [at];
        ld.global.f32 b, [at+32];
        add.f32 a, a, b;
        st.global.f32 [at+64], a;
        ret;
      }
      """;

  private final Backend backend;
  private final Sums sums = new Sums();
  private final ByteBuffer memory = HostMemory.wholePages(3 * Sums.FLOATS * Float.BYTES);
  private final FloatBuffer floats = memory.asFloatBuffer();
  private final CUmodule module = new CUmodule();
  private final CUfunction function = new CUfunction();
  private final CUstream stream;
  private final Pointer arguments;
  private final Graph graph;
  private long number;

  LaunchedSums(Backend backend) throws IOException {
    this.backend = backend;
    stream = CudaDriver.stream(backend.newStream());
    arguments = Pointer.to(Pointer.to(new long[] {backend.pin(memory)}));
    check(JCudaDriver.cuModuleLoadData(module, KERNEL));
    check(JCudaDriver.cuModuleGetFunction(function, module, "add"));
    graph = new Graph(stream, this::launch);
  }

  private void launch() {
    check(
        JCudaDriver.cuLaunchKernel(
            function, 1, 1, 1, Sums.FLOATS, 1, 1, 0, stream, arguments, null));
  }

  void add(boolean byGraph) throws IOException {
    sums.prepare(++number);
    floats.put(0, sums.a).put(Sums.FLOATS, sums.b);
    if (byGraph) {
      graph.launchAndSynchronise();
    } else {
      launch();
      check(JCudaDriver.cuStreamSynchronize(stream));
    }
    for (int i = 0; i < Sums.FLOATS; i++) {
      sums.check(number, i, floats.get(2 * Sums.FLOATS + i));
    }
  }

  @Override
  public void close() {
    graph.close();
    JCudaDriver.cuStreamDestroy(stream);
    JCudaDriver.cuModuleUnload(module);
    backend.unpin(memory);
  }
}
