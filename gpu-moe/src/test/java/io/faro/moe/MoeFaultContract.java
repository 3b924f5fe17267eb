package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How ranks meet bad input and slow peers on any back end. */
abstract class MoeFaultContract extends ThreadRanks {
  @ParameterizedTest
  @ValueSource(ints = {8, -2, Integer.MAX_VALUE, Integer.MIN_VALUE})
  void anInvalidExpertIsAnErrorOnEveryRank(int id) {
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
                      (random, rank, token, choice) -> rank == 0 && token == 5 ? id : 0),
                  stream);
          if (context.config().ranks() == 1) {
            DeviceBuffer output = context.allocate(bad.tokens.sizeBytes());
            context.combine(
                context.dispatch(bad.tokens, bad.ids, bad.weights, 9, stream), output, stream);
            assertThatThrownBy(stream::synchronize)
                .hasMessageContaining("Token 5 chooses expert " + id);
            assertThat(ElementType.BF16.decode(output.read(stream))[5 * 16]).isNaN();
          } else {
            assertThatThrownBy(bad::dispatch)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("Rank 0: Token 5 chooses expert " + id);
          }
          Round.run(context, Workload.random(context.config(), 2, 9, 9, 9), false, stream);
        });
  }

  @Test
  void oneTokenOverTheCapacityIsAnErrorOnEveryRank() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          assertThatThrownBy(
                  new Round(context, Workload.random(context.config(), 1, 65, 3, 64), stream)
                      ::dispatch)
              .isInstanceOf(IllegalArgumentException.class)
              .hasMessageContaining("65 tokens, but the capacity is 64");
          assertThat(context.transportBytes()).isZero();
          Round.run(context, Workload.random(context.config(), 2, 64, 3, 64), false, stream);
        });
  }

  @Test
  void oneRowOverTheLimitIsAnErrorOnEveryRankBeforeAnyWrite() {
    run(
        small(2).withMaxReceivedRows(64),
        false,
        (context, stream) -> {
          Workload.Routing toRankOne = (random, rank, token, choice) -> choice == 0 ? 7 : -1;
          Round over =
              new Round(
                  context, new Workload(context.config(), new int[] {60, 5}, 1, toRankOne), stream);
          Dispatched empty = context.dispatch(over.tokens, over.ids, over.weights, 0, stream);
          empty.rows().fill((byte) 0, stream);
          context.combine(empty, over.tokens, stream);
          assertThatThrownBy(over::dispatch).hasMessageContaining("Rank 1 would receive 65 rows");
          assertThat(ElementType.BF16.decode(empty.rows().read(stream))).containsOnly(0f);
          Round.run(
              context,
              new Workload(context.config(), new int[] {60, 4}, 1, toRankOne),
              false,
              stream);
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tenThousandRoundsWithASlowRankNeverHang(boolean staged) {
    run(
        MoeConfig.of(2, 4, 2, 8, 4, ElementType.FP32),
        staged,
        (context, stream) -> {
          SplittableRandom delays = new SplittableRandom(1);
          for (int i = 0; i < 10_000; i++) {
            Round round =
                new Round(context, Workload.random(context.config(), i, i % 5, 3), stream);
            LockSupport.parkNanos(
                context.rank() == 1 && delays.nextInt(50) == 0 ? delays.nextInt(3_000_000) : 0);
            round.dispatch();
            LockSupport.parkNanos(
                context.rank() == 1 && delays.nextInt(50) == 0 ? delays.nextInt(3_000_000) : 0);
            round.finish(false);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSlowRankIsATimeOutThatNamesItAndThePhase(boolean staged) {
    CountDownLatch timedOut = new CountDownLatch(1);
    List<Throwable> outcomes =
        outcomes(
            rank -> small(2),
            STAGED.withTransportOnly(staged).withTimeout(Duration.ofSeconds(2)),
            (context, stream) -> {
              Round round = new Round(context, Workload.random(context.config(), 1, 5, 5), stream);
              round.dispatch();
              if (context.rank() == 1) {
                timedOut.await();
              }
              try {
                round.finish(false);
                Round.run(context, Workload.random(context.config(), 2, 5, 5), false, stream);
              } finally {
                timedOut.countDown();
              }
            });
    assertThat(outcomes.get(0))
        .isInstanceOf(IOException.class)
        .hasMessage("Rank 1 did not answer within 2000 ms, in combine (outputs)");
    assertThat(outcomes.get(1))
        .isInstanceOf(IOException.class)
        .hasMessageMatching("(Rank 0 has failed or left|Cannot reach rank 0), in .*");
  }

  @Test
  void aCancelledWaitEnds() {
    AtomicBoolean cancelled = new AtomicBoolean();
    CountDownLatch ended = new CountDownLatch(1);
    MoeOptions options =
        MoeOptions.DEFAULTS.withCancellation(
            () -> {
              if (cancelled.get()) {
                throw new CancellationException();
              }
            });
    assertThat(
            outcomes(
                    rank -> small(2),
                    options,
                    (context, stream) -> {
                      Round.run(context, Workload.random(context.config(), 1, 5, 5), false, stream);
                      if (context.rank() == 1) {
                        ended.await();
                        return;
                      }
                      Round round =
                          new Round(context, Workload.random(context.config(), 1, 5, 5), stream);
                      cancelled.set(true);
                      try {
                        round.dispatch();
                      } finally {
                        ended.countDown();
                      }
                    })
                .get(0))
        .isInstanceOf(CancellationException.class);
  }

  @Test
  void ranksThatDisagreeAreRefused() {
    assertThat(
            outcomes(
                rank -> rank == 0 ? small(2) : small(2).withFp8Dispatch(),
                MoeOptions.DEFAULTS,
                (context, stream) -> {}))
        .allSatisfy(
            failure ->
                assertThat(failure).hasMessageContaining("All ranks need the same configuration"));
  }

  @Test
  void whatCannotFitIsRefusedWithItsSize() {
    assertThat(
            outcomes(
                rank -> MoeConfig.of(2, 8, 8, 1 << 20, 1 << 20, ElementType.FP32),
                MoeOptions.DEFAULTS,
                (context, stream) -> {}))
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .hasMessageMatching(
                        "This configuration needs 1407\\d{11} bytes on each device.*"));
  }

  @Test
  void aFreedBufferOrAClosedStreamIsAnErrorOnEveryRank() {
    onAllPaths(
        ThreadRanks::small,
        (context, stream) -> {
          Round round = new Round(context, Workload.random(context.config(), 1, 5, 5, 5), stream);
          DeviceBuffer tokens = context.allocate(round.tokens.sizeBytes());
          DeviceStream other = context.newStream();
          if (context.rank() == 0) {
            tokens.close();
            other.close();
          }
          assertThatThrownBy(() -> context.dispatch(tokens, round.ids, round.weights, 5, stream))
              .isInstanceOf(IllegalArgumentException.class)
              .hasMessageContaining("tokens is null or has been freed");
          assertThatThrownBy(
                  () -> context.dispatch(round.tokens, round.ids, round.weights, 5, other))
              .isInstanceOf(IllegalArgumentException.class)
              .hasMessageContaining("stream is null, closed");
          round.dispatch();
          round.finish(false);
        });
  }
}
