package io.faro.shuffle.fetch;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** How time passes for a reader. A simulated network has a clock of its own. */
public interface FetchClock {
  FetchClock SYSTEM = new FetchClock() {};

  default long nanos() {
    return System.nanoTime();
  }

  default <T> T await(CompletableFuture<T> future, long ms)
      throws ExecutionException, InterruptedException, TimeoutException {
    return future.get(ms, TimeUnit.MILLISECONDS);
  }
}
