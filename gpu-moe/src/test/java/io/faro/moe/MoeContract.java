package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The results that dispatch and combine promise on any back end. */
abstract class MoeContract extends ThreadRanks {
  @ParameterizedTest
  @CsvSource({"BF16,false", "FP16,false", "FP32,false", "BF16,true", "FP16,true", "FP32,true"})
  @Tag("kernels")
  void everyTypeAndHiddenSizeIsExactWithGuardsIntact(ElementType type, boolean fp8) {
    for (int hidden : new int[] {1, 7, 129, 2880, 7169}) {
      onAllPaths(
          ranks ->
              fp8
                  ? MoeConfig.of(ranks, 10, 3, hidden, 20, type).withFp8Dispatch()
                  : MoeConfig.of(ranks, 10, 3, hidden, 20, type),
          (context, stream) ->
              Round.run(
                  context,
                  Workload.random(context.config(), hidden, 20, 1, 13),
                  hidden % 2 == 0,
                  stream));
    }
  }

  @ParameterizedTest
  @CsvSource({"2,1,700", "256,8,3000", "1024,32,100", "61,6,4000"})
  @Tag("kernels")
  void anyNumberOfExpertsAndChoices(int experts, int topK, int tokens) {
    onAllPaths(
        ranks -> MoeConfig.of(ranks, experts, topK, 40, tokens, ElementType.FP32),
        (context, stream) ->
            Round.run(
                context,
                Workload.random(context.config(), 1, tokens, tokens / 2, tokens - 1),
                true,
                stream));
  }

  @Test
  void aBatchOfManyChunksCrossesTheTransport() {
    run(
        MoeConfig.of(2, 4, 2, 2048, 1500, ElementType.BF16),
        true,
        (context, stream) -> {
          for (int seed = 0; seed < 2; seed++) {
            Round.run(context, Workload.random(context.config(), seed, 1500, 1400), false, stream);
          }
          assertThat(context.transportBytes()).isGreaterThan(20 << 20);
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void unevenAndEmptyRanksFinishEveryRound(boolean staged) {
    run(
        small(4),
        staged,
        (context, stream) -> {
          Round.run(
              context,
              new Workload(
                  context.config(),
                  new int[] {5, 0, 0, 3},
                  1,
                  (random, rank, token, choice) -> choice),
              false,
              stream);
          Round.run(context, Workload.random(context.config(), 2, 0, 0, 0, 0), false, stream);
          Round.run(context, Workload.random(context.config(), 3, 0, 64, 1, 0), false, stream);
        });
  }

  @Test
  void aTokenWithoutExpertsGivesZeros() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          ByteBuffer output =
              Round.run(
                  context,
                  new Workload(
                      context.config(),
                      new int[] {9, 9, 9},
                      1,
                      (random, rank, token, choice) -> -1),
                  true,
                  stream);
          assertThat(ElementType.BF16.decode(output)).hasSize(9 * 16).containsOnly(0f);
        });
  }

  @Test
  void fullSkewAlternatesWithEvenRounds() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          for (int round = 0; round < 6; round++) {
            Workload.Routing routing =
                round % 2 == 0
                    ? (random, rank, token, choice) -> 6 + choice
                    : (random, rank, token, choice) -> (2 * token + choice) % 8;
            Round.run(
                context,
                new Workload(context.config(), new int[] {64, 64, 64}, round, routing),
                false,
                stream);
          }
        });
  }

  @Test
  void twoBatchesAreInFlightOnTwoStreams() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          List<DeviceStream> streams = List.of(stream, context.newStream());
          ArrayDeque<Round> inFlight = new ArrayDeque<>();
          for (int batch = 0; batch < 20; batch++) {
            inFlight.add(
                new Round(
                    context,
                    Workload.random(context.config(), batch, 64, batch, 30),
                    streams.get(batch % 3 % 2)));
            inFlight.getLast().dispatch();
            if (inFlight.size() == 2) {
              assertThatThrownBy(inFlight.getLast()::dispatch)
                  .hasMessageContaining("2 batches are in flight");
              inFlight.remove().finish(false);
            }
          }
          inFlight.remove().finish(false);
        });
  }

  @Test
  void theSameInputGivesTheSameBits() {
    onAllPaths(
        ranks -> MoeConfig.of(ranks, 16, 8, 64, 150, ElementType.FP32),
        (context, stream) -> {
          Set<ByteBuffer> outputs = new HashSet<>();
          for (int i = 0; i < 100; i++) {
            outputs.add(
                Round.run(
                    context, Workload.random(context.config(), 1, 150, 20, 20), true, stream));
          }
          assertThat(outputs).hasSize(1);
        });
  }

  @Test
  void routingFromAnotherStreamIsAwaited() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          Round round =
              new Round(context, Workload.random(context.config(), 1, 64, 64, 64), stream);
          DeviceBuffer saved = context.allocate(round.ids.sizeBytes());
          DeviceBuffer ballast = context.allocate(context.backend().equals("cuda") ? 256 << 20 : 1);
          saved.copyFrom(round.ids, stream);
          round.ids.fill((byte) -1, stream);
          stream.synchronize();
          DeviceStream router = context.newStream();
          IntStream.range(0, 200).forEach(i -> ballast.fill((byte) i, router));
          round.ids.copyFrom(saved, router);
          stream.waitFor(router);
          round.dispatch();
          round.finish(false);
        });
  }

  @Test
  @Tag("slow")
  void offsetsPastTwoGigabytesAreRight() {
    int count = 38_000;
    int hidden = 7168;
    int tail = 40;
    run(
        MoeConfig.of(1, 256, 8, hidden, count, ElementType.BF16).withBatchesInFlight(1),
        false,
        (context, stream) -> {
          assertThat(context.deviceBytes())
              .isBetween(16L * count * hidden, (long) (1.01 * 16 * count * hidden));
          ByteBuffer idBytes = ByteBuffer.allocate(32 * count).order(ByteOrder.LITTLE_ENDIAN);
          IntStream.range(0, 8 * count)
              .forEach(entry -> idBytes.putInt(4 * entry, entry % 8 == 7 ? 255 : entry % 255));
          float[] eighths = new float[8 * count];
          Arrays.fill(eighths, 0.125f);
          ByteBuffer last =
              ElementType.BF16.encode(Workload.random(context.config(), 1, tail).of(0).tokens());
          DeviceBuffer tokens = context.allocate(2L * count * hidden);
          DeviceBuffer output = context.allocate(tokens.sizeBytes());
          DeviceBuffer ids = context.allocate(32L * count);
          DeviceBuffer weights = context.allocate(32L * count);
          UnaryOperator<DeviceBuffer> end =
              buffer -> buffer.slice(buffer.sizeBytes() - last.remaining(), last.remaining());
          tokens.fill((byte) 0, stream);
          output.fill((byte) -1, stream);
          end.apply(tokens).write(last, stream);
          ids.write(idBytes, stream);
          weights.write(ElementType.FP32.encode(eighths), stream);
          Dispatched dispatched = context.dispatch(tokens, ids, weights, count, stream);
          assertThat(dispatched.counts()[255]).isEqualTo(count);
          assertThat(end.apply(dispatched.rows()).read(stream)).isEqualTo(last);
          context.combine(dispatched, output, stream);
          assertThat(end.apply(output).read(stream)).isEqualTo(last);
        });
  }
}
