package io.faro.tools.check;

import io.faro.tools.doctor.TransportProbe;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Threads;
import io.faro.transport.verbs.RouteException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One executor's part in the all-to-all phase. Many owners send to one reader at once, which is
 * when a lossy fabric drops packets.
 */
final class LoadPhase {
  static final int MAX_OWNERS = 64;

  /** A budget of this size has room for a connection in each direction, and for its queues. */
  static final long BUDGET_PER_OWNER = 256 << 10;

  private static final long LOAD_MS = 3000;

  /** Another executor, and the probe that reaches it. */
  record Owner(String executorId, TransportProbe probe, String offer) {}

  private LoadPhase() {}

  static LoadResult run(String reader, String host, List<Owner> owners) {
    CardCounters counters = new CardCounters();
    AtomicLong bytes = new AtomicLong();
    ExecutorService threads = Threads.pool("faro-check", MAX_OWNERS);
    Deadline end = Deadline.afterMs(LOAD_MS);
    long startNanos = System.nanoTime();
    List<CompletableFuture<Optional<IOException>>> readings =
        owners.stream()
            .map(owner -> CompletableFuture.supplyAsync(() -> read(owner, end, bytes), threads))
            .toList();
    threads.shutdown();
    List<String> failures = new ArrayList<>();
    long timeouts = 0;
    for (int i = 0; i < owners.size(); i++) {
      IOException failure = readings.get(i).join().orElse(null);
      if (failure != null) {
        failures.add(owners.get(i).executorId() + ": " + failure.getMessage());
        timeouts +=
            failure instanceof DeadlineException || failure instanceof RouteException ? 1 : 0;
      }
    }
    double seconds = (double) (System.nanoTime() - startNanos) / 1e9;
    return new LoadResult(
        reader,
        host,
        owners.size(),
        (double) bytes.get() / seconds,
        failures,
        timeouts,
        counters.rises());
  }

  private static Optional<IOException> read(Owner owner, Deadline end, AtomicLong bytes) {
    try {
      owner.probe().readUntil(owner.offer(), end, bytes::addAndGet);
      return Optional.empty();
    } catch (IOException e) {
      return Optional.of(e);
    }
  }
}
