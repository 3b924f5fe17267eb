package io.faro.moe.backend;

import io.faro.transport.Deadline;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.locks.LockSupport;

/**
 * How to wait: for how long, and what else ends a wait.
 *
 * @param throwIfCancelled called from any thread
 */
public record WaitPolicy(long timeoutMs, Runnable throwIfCancelled) {
  /** Sleeping costs more than most waits last. On few cores, spinning holds up what is awaited. */
  public static final long SPIN_NANOS =
      Runtime.getRuntime().availableProcessors() > 4 ? 5_000_000 : 0;

  private static final long NAP_NANOS = 50_000;

  public Deadline deadline() {
    return Deadline.afterMs(timeoutMs);
  }

  public void checkCancelled() throws InterruptedIOException {
    throwIfCancelled.run();
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("The wait was interrupted");
    }
  }

  /** Waits until the device has done all that is on a stream. */
  public void await(Backend backend, long stream, String phase) throws IOException {
    await(backend, stream, phase, SPIN_NANOS);
  }

  /** The same without spinning, for threads that are many and share the cores with copies. */
  public void sleepUntilIdle(Backend backend, long stream, String phase) throws IOException {
    await(backend, stream, phase, 0);
  }

  /**
   * Waits even if the task is cancelled or interrupted: the work may use memory that is about to
   * go.
   */
  public void drain(Backend backend, long stream) throws IOException {
    boolean interrupted = false;
    try {
      for (Deadline deadline = deadline();
          !backend.isIdle(stream);
          LockSupport.parkNanos(NAP_NANOS)) {
        interrupted |= Thread.interrupted();
        if (deadline.hasPassed()) {
          throw new DeviceTimeoutException(stream, "its work", timeoutMs);
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void await(Backend backend, long stream, String phase, long spinNanos)
      throws IOException {
    Deadline deadline = deadline();
    for (long startNanos = System.nanoTime(); !backend.isIdle(stream); ) {
      if (System.nanoTime() - startNanos < spinNanos) {
        Thread.onSpinWait();
      } else if (deadline.hasPassed()) {
        throw new DeviceTimeoutException(stream, phase, timeoutMs);
      } else {
        checkCancelled();
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
  }
}
