package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.shuffle.fetch.FetchClock;
import io.faro.transport.SimulatedNetwork;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.util.ThreadUtils;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The real fetch code on a network of 100 Gb/s. Its time is simulated, so the figures are the same
 * on any machine.
 */
@Timeout(180)
class SimulatedFabricTest {
  private static final double GIGABITS = 100;
  private static final Duration WAKE = Duration.ofNanos(10_000);

  @TempDir Path folder;

  private static Scheduling on(SimulatedNetwork network) {
    return new Scheduling() {
      @Override
      public ExecutorService pool(String name, int threads) {
        return ThreadUtils.sameThreadExecutorService();
      }

      @Override
      public FetchClock clock() {
        return new FetchClock() {
          @Override
          public long nanos() {
            return network.nanos();
          }

          @Override
          public <T> T await(CompletableFuture<T> future, long ms)
              throws ExecutionException, InterruptedException, TimeoutException {
            network.runUntil(future);
            return future.get(ms, TimeUnit.MILLISECONDS);
          }
        };
      }
    };
  }

  /** The last rows have one owner far away, so only a window that grows can fill the link. */
  @ParameterizedTest
  @CsvSource({
    "write, 200, 10, 16, 16",
    "write, 200, 10, 4, 128",
    "write, 200, 10, 1, 700",
    "write, 50, 10, 1, 3000",
    "read, 200, 10, 4, 128",
    "write, 1, 50, 400, 256",
    "read, 1, 100, 400, 256"
  })
  void oneTaskKeepsItsLinkBusy(String path, int owners, long delayMicros, int maps, int blockKib)
      throws IOException {
    SimulatedNetwork network =
        new SimulatedNetwork(GIGABITS, Duration.ofNanos(1000 * delayMicros), WAKE);
    try (TestCluster cluster =
        new TestCluster(
            folder,
            (budget, receiver) -> network.open(receiver),
            on(network),
            "timeout=1h",
            "pinned.max=256m",
            "read.minOutputSize=" + (path.equals("read") ? "1k" : "1g"))) {
      Member reader = cluster.join();
      List<Output> outputs = new ArrayList<>();
      for (int owner = 0; owner < owners; owner++) {
        outputs.addAll(cluster.join().writeMany(0, maps, blockKib << 10));
      }
      long startNanos = network.nanos();
      Result result = reader.readAll(outputs, 0);
      long bytes = (long) owners * maps * (blockKib << 10);
      double busy = (double) bytes * 8 / GIGABITS / (double) (network.nanos() - startNanos);
      System.out.printf(
          "Simulated: %s, %d owners %d us away, %d blocks of %d KiB each: link %.0f%% busy%n",
          path, owners, delayMicros, maps, blockKib, 100 * busy);
      assertThat(result.counter(path + ".bytes")).isEqualTo(bytes);
      assertThat(busy).isBetween(0.8, 1.0);
    }
  }
}
