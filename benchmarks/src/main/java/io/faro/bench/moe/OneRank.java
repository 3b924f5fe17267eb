package io.faro.bench.moe;

import io.faro.moe.Device;
import io.faro.moe.Dispatched;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import io.faro.moe.exchange.path.BatchSlot;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.reflect.FieldUtils;

/** Times one case on a lone rank, in turns with the device copy. */
final class OneRank {
  private static final int BATCHES = 8;
  private static final int PAIRS = 50;

  private OneRank() {}

  /**
   * Again and again, as the peers do, so that a small batch stays in the cache. The API allows it
   * only once.
   */
  private static double combineOneBatch(Inputs inputs, GpuClock clock) throws IOException {
    Dispatched batch = inputs.dispatch();
    BatchSlot slot;
    try {
      slot = (BatchSlot) FieldUtils.readDeclaredField(batch, "slot", true);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
    return clock.microseconds(
        BATCHES,
        () -> {
          slot.inFlight = true;
          inputs.combine(batch);
        });
  }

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
            turns
                .computeIfAbsent("combine, batches in turn", key -> new ArrayList<>())
                .add(combine);
            turns
                .computeIfAbsent("combine", key -> new ArrayList<>())
                .add(combineOneBatch(inputs, clock));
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
