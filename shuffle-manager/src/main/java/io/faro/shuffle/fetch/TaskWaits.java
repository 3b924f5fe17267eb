package io.faro.shuffle.fetch;

import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Setting;
import io.faro.transport.BufferPool;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A reader's waits. Each has a deadline, ends when the task is killed, and is timed. They run on
 * the task's thread.
 */
final class TaskWaits {
  /** Spark does not always interrupt a task that it kills, so waits look this often. */
  private static final long WAIT_SLICE_MS = 100;

  private static final long MAX_PAUSE_MS = 50;

  private final ExecutorFetchResources resources;
  private final Runnable throwIfKilled;
  private long waitedNanos;

  TaskWaits(ExecutorFetchResources resources, Runnable throwIfKilled) {
    this.resources = resources;
    this.throwIfKilled = throwIfKilled;
  }

  long waitedNanos() {
    return waitedNanos;
  }

  /** Waits for a future that has its own deadline, or until the task is killed. */
  <T> T await(CompletableFuture<T> future) throws IOException {
    long startNanos = System.nanoTime();
    try {
      while (true) {
        try {
          return resources.clock().await(future, WAIT_SLICE_MS);
        } catch (TimeoutException e) {
          throwIfKilled.run();
        }
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    } catch (InterruptedException e) {
      throw SparkInternals.raise(e);
    } finally {
      waitedNanos += System.nanoTime() - startNanos;
    }
  }

  /** As {@link #await}, for a future that never fails. */
  void awaitNews(CompletableFuture<?> news) {
    try {
      var unused = await(news);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  interface Step<T> {
    T run() throws IOException;
  }

  /**
   * Repeats a step while either end has no room for its connection. Each refusal makes an idle
   * connection give way, so this is waiting, and no failed attempt.
   */
  <T> T untilConnectionFits(Step<T> step) throws IOException {
    Deadline deadline = Deadline.afterMs(resources.settings().timeoutMs());
    for (long pauseMs = 2; ; pauseMs = Math.min(MAX_PAUSE_MS, pauseMs + 2)) {
      try {
        return step.run();
      } catch (ConnectionLimitException e) {
        if (deadline.hasPassed()) {
          throw new IOException(
              "%s; raise %s or %s"
                  .formatted(
                      e.getMessage(), Setting.MAX_CONNECTIONS.key(), Setting.MAX_PINNED.key()),
              e);
        }
        throwIfKilled.run();
        // At random, so that no reader always comes second.
        long waitMs = ThreadLocalRandom.current().nextLong(1, pauseMs);
        await(
            new CompletableFuture<Boolean>()
                .completeOnTimeout(true, waitMs, TimeUnit.MILLISECONDS));
      }
    }
  }

  /** Waits for a buffer that the caller gives back before it waits for anything else. */
  BufferPool.Buffer awaitBuffer(Transport transport) throws IOException {
    long startNanos = System.nanoTime();
    // Its holders are within their own deadlines, a transfer's and a retry's.
    Deadline deadline = Deadline.afterMs(3 * resources.settings().timeoutMs());
    try {
      while (!deadline.hasPassed()) {
        BufferPool.Buffer buffer = resources.buffers().acquire(transport, WAIT_SLICE_MS);
        if (buffer != null) {
          return buffer;
        }
        throwIfKilled.run();
      }
      throw new DeadlineException("The wait for a transfer buffer");
    } catch (InterruptedException e) {
      throw SparkInternals.raise(e);
    } finally {
      waitedNanos += System.nanoTime() - startNanos;
    }
  }
}
