package io.faro.bench.moe;

import static java.util.Objects.requireNonNull;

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
import java.util.function.BiConsumer;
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
    BiConsumer<String, Double> note =
        (name, us) -> turns.computeIfAbsent(name, key -> new ArrayList<>()).add(us);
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
          note.accept(fp8 ? "FP8 dispatch" : "dispatch", dispatch);
          if (fp8) {
            inputs.checkFirstRow(inFlight.getLast());
          }
          double combine = clock.microseconds(BATCHES - 1, () -> inputs.combine(inFlight.remove()));
          if (!fp8) {
            note.accept("combine, batches in turn", combine);
            note.accept("combine", combineOneBatch(inputs, clock));
            note.accept("both", clock.microseconds(PAIRS, () -> inputs.combine(inputs.dispatch())));
          }
        }
        if (!fp8) {
          inputs.checkOutput();
        }
      }
    }
    List<Timing> timings = new ArrayList<>();
    double copyRate = Timing.median(copyRates);
    for (String name : turns.keySet()) {
      long bytes = shape.fewestBytes(name.startsWith("FP8")) * (name.equals("both") ? 2 : 1);
      double us = Timing.median(requireNonNull(turns.get(name)));
      timings.add(new Timing(shape.name(), name, "Faro", us, bytes, Timing.DEVICE_COPY, copyRate));
    }
    return timings;
  }
}
