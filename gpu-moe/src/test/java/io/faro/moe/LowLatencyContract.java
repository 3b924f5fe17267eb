package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Dispatch and combine by the resident kernel, with whatever serves the rings. */
abstract class LowLatencyContract extends ThreadRanks {
  @Override
  MoeOptions options() {
    return MoeOptions.DEFAULTS.withLowLatency(LowLatency.ON);
  }

  static long answered(MoeContext context) {
    return context.ringCounters().getOrDefault("answered", 0L);
  }

  /** Checks a batch's results, and which way both of its halves went. */
  static ByteBuffer round(
      MoeContext context, Workload workload, DeviceStream stream, boolean resident)
      throws IOException {
    Round round = new Round(context, workload, stream);
    stream.synchronize();
    round.dispatch();
    assertThat(round.dispatched.isLowLatency()).isEqualTo(resident);
    long before = answered(context);
    ByteBuffer output = round.finish(workload.seed() % 2 == 0);
    assertThat(answered(context) > before).isEqualTo(resident);
    return output;
  }

  @ParameterizedTest
  @CsvSource({"BF16,false", "FP16,false", "FP32,false", "BF16,true", "FP16,true", "FP32,true"})
  @Tag("kernels")
  void everyTypeAndHiddenSizeIsExactWithGuardsIntact(ElementType type, boolean fp8) {
    for (int hidden : new int[] {7, 2880}) {
      onAllPaths(
          ranks -> {
            MoeConfig config = MoeConfig.of(ranks, 10, 3, hidden, 40, type);
            return fp8 ? config.withFp8Dispatch() : config;
          },
          (context, stream) -> {
            Round.run(context, Workload.random(context.config(), 1, 32, 0, 13), false, stream);
            round(context, Workload.random(context.config(), 2, 1, 20, 2), stream, true);
          });
    }
  }

  @ParameterizedTest
  @CsvSource({"3,1,40", "256,8,7168", "1024,32,129", "61,6,1"})
  void bothModesGiveTheSameBits(int experts, int topK, int hidden) {
    for (int ranks : new int[] {1, 2, -2}) {
      MoeConfig config = MoeConfig.of(Math.abs(ranks), experts, topK, hidden, 32, ElementType.FP32);
      Map<Integer, ByteBuffer> first = new ConcurrentHashMap<>();
      for (LowLatency mode : List.of(LowLatency.OFF, LowLatency.ON)) {
        assertThat(
                outcomes(
                    rank -> config,
                    MoeOptions.DEFAULTS.withTransportOnly(ranks < 0).withLowLatency(mode),
                    (context, stream) -> {
                      ByteBuffer output =
                          round(
                              context,
                              Workload.random(config, 2, 32, 9),
                              stream,
                              mode == LowLatency.ON);
                      assertThat(first.computeIfAbsent(context.rank(), rank -> output))
                          .isEqualTo(output);
                    }))
            .containsOnlyNulls();
      }
    }
  }

  @Test
  void smallAndLargeBatchesAlternateWithTwoInFlight() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          List<DeviceStream> streams = List.of(stream, context.newStream());
          ArrayDeque<Round> inFlight = new ArrayDeque<>();
          SplittableRandom sizes = new SplittableRandom(1);
          for (int batch = 0; batch < 60; batch++) {
            int[] counts = sizes.ints(context.config().ranks(), 0, 42).toArray();
            Round round =
                new Round(
                    context,
                    Workload.random(context.config(), batch, counts),
                    streams.get(batch % 3 % 2));
            round.dispatch();
            assertThat(round.dispatched.isLowLatency())
                .isEqualTo(Arrays.stream(counts).allMatch(count -> count <= 32));
            inFlight.add(round);
            while (inFlight.size() > batch % 4 / 2 + batch % 2 || inFlight.size() == 2) {
              inFlight.remove().finish(false);
            }
          }
          while (!inFlight.isEmpty()) {
            inFlight.remove().finish(false);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSlowRanksInboxIsNeverOverwritten(boolean staged) {
    run(
        MoeConfig.of(2, 4, 2, 8, 4, ElementType.FP32),
        staged,
        (context, stream) -> {
          SplittableRandom delays = new SplittableRandom(context.rank());
          for (int i = 0; i < 300; i++) {
            LockSupport.parkNanos(delays.nextInt(20) == 0 ? delays.nextInt(3_000_000) : 0);
            round(context, Workload.random(context.config(), i, i % 5, 3), stream, true);
          }
          assertThat(context.transportBytes() > 0).isEqualTo(staged);
          assertThat(context.ringCounters())
              .containsEntry("sent", answered(context))
              .containsEntry("invalidSlots", 0L);
        });
  }

  @Test
  void badInputIsAnErrorOnEveryRankAndTheyGoOn() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          Round bad =
              new Round(
                  context,
                  new Workload(
                      context.config(),
                      new int[] {9, 9, 9},
                      1,
                      (random, rank, token, choice) -> rank == 0 && token == 5 ? 8 : 0),
                  stream);
          assertThatThrownBy(
                  () -> {
                    bad.dispatch();
                    context.combine(bad.dispatched, bad.tokens, stream);
                    stream.synchronize();
                  })
              .isInstanceOf(IllegalArgumentException.class)
              .hasMessageContaining("Token 5 chooses expert 8");
          Round good = new Round(context, Workload.random(context.config(), 2, 9, 9, 9), stream);
          good.dispatch();
          assertThatThrownBy(
                  () ->
                      context.combine(
                          good.dispatched, context.rank() == 0 ? null : good.tokens, stream))
              .hasMessageContaining("output is null");
          good.finish(false);
          round(context, Workload.random(context.config(), 3, 9, 9, 9), stream, true);
        });
  }

  @Test
  void byDefaultItServesSmallBatchesOnAGpuOfItsOwn() throws IOException {
    try (MoeContext context = MoeContext.open(small(1), device())) {
      DeviceStream stream = context.newStream();
      round(context, Workload.random(small(1), 1, 32), stream, true);
      round(context, Workload.random(small(1), 2, 33), stream, false);
      try (MoeContext second = MoeContext.open(small(1), device())) {
        round(context, Workload.random(small(1), 3, 1), stream, false);
        round(second, Workload.random(small(1), 3, 1), second.newStream(), false);
      }
      round(context, Workload.random(small(1), 4, 1), stream, true);
    }
    assertThat(
            outcomes(
                rank -> small(2),
                MoeOptions.DEFAULTS,
                (context, stream) -> assertThat(context.ringCounters()).isEmpty()))
        .containsOnlyNulls();
  }
}
