package io.faro.bench.moe;

import io.faro.moe.Device;
import io.faro.moe.Dispatched;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Times one case on a lone rank, in turns with the device copy. */
final class OneRank {
  private static final int BATCHES = 8;
  private static final int PAIRS = 50;

  private OneRank() {}

  static List<Timing> measure(MoeCase shape) throws IOException {
    Map<String, List<Double>> turns = new LinkedHashMap<>();
    List<Double> copyRates = new ArrayList<>();
    for (boolean fp8 : new boolean[] {false, true}) {
      MoeConfig config = shape.config(1).withBatchesInFlight(BATCHES);
      try (MoeContext context =
          MoeContext.open(fp8 ? config.withFp8Dispatch() : config, Device.cuda(0))) {
        Inputs inputs = new Inputs(context, shape);
        GpuClock clock = new GpuClock(context, inputs.stream);
        ArrayDeque<Dispatched> inFlight = new ArrayDeque<>();
        for (int turn = 0; turn < GpuClock.TURNS; turn++) {
          copyRates.add(clock.copyRate());
          double dispatch = clock.microseconds(BATCHES - 1, () -> inFlight.add(inputs.dispatch()));
          turns
              .computeIfAbsent(fp8 ? "FP8 dispatch" : "dispatch", key -> new ArrayList<>())
              .add(dispatch);
          if (fp8) {
            inputs.checkFirstRow(inFlight.getLast());
          }
          double combine = clock.microseconds(BATCHES - 1, () -> inputs.combine(inFlight.remove()));
          if (!fp8) {
            turns.computeIfAbsent("combine", key -> new ArrayList<>()).add(combine);
            turns
                .computeIfAbsent("both", key -> new ArrayList<>())
                .add(clock.microseconds(PAIRS, () -> inputs.combine(inputs.dispatch())));
          }
        }
        if (!fp8) {
          inputs.checkOutput();
        }
      }
    }
    return turns.entrySet().stream()
        .map(
            operation ->
                new Timing(
                    shape.name(),
                    operation.getKey(),
                    "Faro",
                    Timing.median(operation.getValue()),
                    shape.fewestBytes(operation.getKey().startsWith("FP8"))
                        * (operation.getKey().equals("both") ? 2 : 1),
                    Timing.DEVICE_COPY,
                    Timing.median(copyRates)))
        .toList();
  }
}
