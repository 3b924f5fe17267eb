package io.faro.transport;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Passes outcomes between futures. */
public final class Futures {
  private Futures() {}

  /** Callers tell failures by their class, which a chain of futures would wrap. */
  public static <T> void settle(CompletableFuture<T> result, T value, @Nullable Throwable failure) {
    if (failure == null) {
      result.complete(value);
    } else {
      result.completeExceptionally(
          failure instanceof CompletionException ? failure.getCause() : failure);
    }
  }
}
