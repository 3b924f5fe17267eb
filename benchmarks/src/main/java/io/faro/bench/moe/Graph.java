package io.faro.bench.moe;

import static io.faro.moe.cuda.CudaDriver.check;

import java.io.IOException;
import jcuda.driver.*;

/** The launches of a call, captured as a CUDA graph. */
final class Graph implements AutoCloseable {
  private final CUstream stream;
  private final CUgraphExec instance = new CUgraphExec();

  Graph(CUstream stream, Latencies.Call launches) throws IOException {
    this.stream = stream;
    CUgraph graph = new CUgraph();
    check(
        JCudaDriver.cuStreamBeginCapture(
            stream, CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    launches.run();
    check(JCudaDriver.cuStreamEndCapture(stream, graph));
    check(JCudaDriver.cuGraphInstantiate(instance, graph, 0));
    check(JCudaDriver.cuGraphDestroy(graph));
  }

  void launchAndSynchronise() {
    check(JCudaDriver.cuGraphLaunch(instance, stream));
    check(JCudaDriver.cuStreamSynchronize(stream));
  }

  @Override
  public void close() {
    JCudaDriver.cuGraphExecDestroy(instance);
  }
}
