package io.faro.moe.exchange.collective;

import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.Threads;
import java.io.IOException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Tells the peers again and again that this rank is loading, so that they go on waiting for it. */
public final class LoadingSignal {
  private static final int SIGNALS_IN_A_TIMEOUT = 5;

  public interface Work<T> {
    T run() throws IOException;
  }

  private LoadingSignal() {}

  public static <T> T during(Work<T> work, RankConnections connections, WaitPolicy waits)
      throws IOException {
    ScheduledExecutorService timer =
        Executors.newSingleThreadScheduledExecutor(Threads.named("faro-moe-loading"));
    try {
      var unused =
          timer.scheduleWithFixedDelay(
              connections::announceLoading,
              0,
              1 + waits.timeoutMs() / SIGNALS_IN_A_TIMEOUT,
              TimeUnit.MILLISECONDS);
      return work.run();
    } finally {
      timer.shutdown();
    }
  }
}
