package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;

/** Runs ranks as threads, on the device that a subclass names. */
@Timeout(600)
abstract class ThreadRanks {
  static final MoeOptions STAGED = MoeOptions.DEFAULTS.withTransportOnly(true);

  interface RankBody {
    void run(MoeContext context, DeviceStream stream) throws Exception;
  }

  abstract Device device();

  MoeOptions options() {
    return MoeOptions.DEFAULTS;
  }

  Rendezvous adapt(Rendezvous plain) {
    return plain;
  }

  /** Returns how each rank ended: with null, or with its failure. */
  List<Throwable> outcomes(IntFunction<MoeConfig> configs, MoeOptions options, RankBody body) {
    ExecutorService threads = Executors.newCachedThreadPool();
    List<CompletableFuture<Throwable>> ranks =
        Rendezvous.inProcess(configs.apply(0).ranks()).stream()
            .map(
                rendezvous ->
                    CompletableFuture.supplyAsync(
                        () ->
                            catchThrowable(
                                () -> {
                                  try (MoeContext context =
                                      MoeContext.open(
                                          configs.apply(rendezvous.rank()),
                                          device(),
                                          adapt(rendezvous),
                                          options)) {
                                    assertThat(device().toString()).startsWith(context.backend());
                                    body.run(context, context.newStream());
                                  }
                                }),
                        threads))
            .toList();
    threads.shutdown();
    return ranks.stream().map(CompletableFuture::join).toList();
  }

  void run(MoeConfig config, boolean staged, RankBody body) {
    List<Throwable> failures =
        outcomes(
                rank -> config,
                options().withTransportOnly(staged),
                (context, stream) -> {
                  assertThat(context.paths())
                      .isEqualTo(
                          IntStream.range(0, config.ranks())
                              .mapToObj(rank -> staged && rank != context.rank() ? "shm" : "direct")
                              .toList());
                  body.run(context, stream);
                })
            .stream()
            .filter(Objects::nonNull)
            .toList();
    if (!failures.isEmpty()) {
      AssertionError failed = new AssertionError(failures.toString());
      failures.forEach(failed::addSuppressed);
      throw failed;
    }
  }

  /** One rank, then three on each path. */
  void onAllPaths(IntFunction<MoeConfig> configs, RankBody body) {
    run(configs.apply(1), false, body);
    run(configs.apply(3), false, body);
    run(configs.apply(3), true, body);
  }

  static MoeConfig small(int ranks) {
    return MoeConfig.of(ranks, 8, 2, 16, 64, ElementType.BF16);
  }
}
