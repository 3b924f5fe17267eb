package io.faro.transport.verbs;

import io.faro.transport.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * Runs the calls in which librdmacm may first see a device, on one thread of the process.
 *
 * <p>librdmacm finds what has changed by sorting its devices by their addresses. Those that
 * different threads have allocated lie far apart, and it can then lose a device that is still
 * there.
 */
final class DeviceDiscovery {
  private static final Executor THREAD =
      Executors.newSingleThreadExecutor(Threads.named("faro-device-discovery"));

  interface Call<T> {
    T run() throws IOException;
  }

  private DeviceDiscovery() {}

  /** The caller holds no lock that the call takes. */
  static <T> T run(Call<T> call) throws IOException {
    try {
      return CompletableFuture.supplyAsync(
              () -> {
                try {
                  return call.run();
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              },
              THREAD)
          .join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof UncheckedIOException failed) {
        throw failed.getCause();
      } else if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e;
    }
  }
}
