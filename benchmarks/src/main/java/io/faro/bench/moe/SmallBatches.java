package io.faro.bench.moe;

import static io.faro.moe.cuda.CudaDriver.check;

import io.faro.bench.moe.Latencies.Call;
import io.faro.bench.moe.Latencies.Way;
import io.faro.moe.Device;
import io.faro.moe.Dispatched;
import io.faro.moe.LowLatency;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeOptions;
import io.faro.moe.Rendezvous;
import io.faro.moe.cuda.CudaDriver;
import java.io.IOException;
import java.util.List;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * A lone rank's dispatch and combine, from the first call until the host knows that the output is
 * there.
 */
final class SmallBatches {
  private static final int CALLS = 4000;

  private SmallBatches() {}

  private static MoeContext open(MoeCase shape, LowLatency mode) throws IOException {
    return MoeContext.open(
        shape.config(1),
        Device.cuda(0),
        Rendezvous.inProcess(1).get(0),
        MoeOptions.DEFAULTS.withLowLatency(mode));
  }

  static List<Latencies.Figure> measure(int tokens) throws IOException {
    MoeCase shape = MoeCase.large(tokens);
    try (MoeContext residentContext = open(shape, LowLatency.ON);
        MoeContext launchedContext = open(shape, LowLatency.OFF)) {
      Inputs resident = new Inputs(residentContext, shape);
      Inputs launched = new Inputs(launchedContext, shape);
      CUstream stream = CudaDriver.stream(launched.stream.handle());
      Call launches = () -> launched.combine(launched.dispatch());
      launches.run();
      try (Graph graph = new Graph(stream, launches)) {
        return Latencies.measure(
            "Dispatch and combine of " + tokens,
            List.of(
                way(
                    RingBench.RESIDENT,
                    resident,
                    () -> {
                      Dispatched batch = resident.dispatch();
                      resident.combine(batch);
                      if (!batch.isLowLatency()) {
                        throw new IOException("The batch did not go to the resident kernel");
                      }
                    }),
                way(
                    RingBench.LAUNCHED,
                    launched,
                    () -> {
                      launches.run();
                      check(JCudaDriver.cuStreamSynchronize(stream));
                    }),
                way(
                    "launched, each half awaited",
                    launched,
                    () -> {
                      Dispatched batch = launched.dispatch();
                      check(JCudaDriver.cuStreamSynchronize(stream));
                      launched.combine(batch);
                      check(JCudaDriver.cuStreamSynchronize(stream));
                    }),
                way(RingBench.GRAPH, launched, graph::launchAndSynchronise)),
            CALLS);
      }
    }
  }

  private static Way way(String name, Inputs inputs, Call call) {
    return new Way(name, inputs::spoilOutput, call, inputs::checkOutput);
  }
}
