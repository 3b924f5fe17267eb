package io.faro.moe.ring;

import io.faro.moe.backend.ResidentKernel;
import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.Deadline;
import io.faro.transport.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** A ring's control block: orders, launches, the two heartbeats, and every wait for the kernel. */
final class ControlBlock {
  /** The device needs no core of the host, so a short wait spins on any host. */
  private static final long SPIN_NANOS = Math.max(200_000, WaitPolicy.SPIN_NANOS);

  private static final int SPINS_BETWEEN_CLOCKS = 64;
  private static final long NAP_NANOS = 50_000;
  private static final int PULSES_IN_SILENCE = 8;
  private static final ScheduledThreadPoolExecutor PULSES =
      new ScheduledThreadPoolExecutor(1, Threads.named("faro-ring-pulse"));

  static {
    PULSES.setRemoveOnCancelPolicy(true);
    PULSES.setKeepAliveTime(10, TimeUnit.SECONDS);
    PULSES.allowCoreThreadTimeOut(true);
  }

  private final ByteBuffer memory;
  private final long deviceAddress;
  private final ResidentKernel kernel;
  private final WaitPolicy waitPolicy;
  private final Future<?> pulse;
  private long order = Layout.STOPPED;
  private long launches;

  ControlBlock(
      ByteBuffer memory,
      long deviceAddress,
      ResidentKernel kernel,
      RingLimits limits,
      WaitPolicy waitPolicy) {
    this.memory = memory;
    this.deviceAddress = deviceAddress;
    this.kernel = kernel;
    this.waitPolicy = waitPolicy;
    memory.putLong(Layout.IDLE_NANOS, limits.idle().toNanos());
    memory.putLong(Layout.HOST_NANOS, limits.hostSilence().toNanos());
    // This also keeps the memory of a ring that nobody closes from being freed under its kernel.
    pulse =
        PULSES.scheduleWithFixedDelay(
            () -> Layout.release(memory, Layout.PULSE, System.nanoTime()),
            0,
            limits.hostSilence().toNanos() / PULSES_IN_SILENCE,
            TimeUnit.NANOSECONDS);
  }

  long launches() {
    return launches;
  }

  boolean isResident() {
    return Layout.acquire(memory, Layout.ENDED) != launches;
  }

  void order(int state) {
    if (order % 4 != state) {
      order = (order / 4 + 1) * 4 + state;
      Layout.release(memory, Layout.ORDER, order);
    }
  }

  /** A launch queues behind the one that has said its last words, so no two ever serve at once. */
  void launchIfNeeded() {
    if (order % 4 == Layout.ACTIVE && !isResident()) {
      Layout.release(memory, Layout.LAUNCH, launches + 1);
      kernel.launch(deviceAddress);
      launches++;
    }
  }

  void pause() throws IOException {
    order(Layout.PAUSED);
    await(
        () -> !isResident() || Layout.acquire(memory, Layout.ACKNOWLEDGED) == order, "pause", true);
  }

  /** Even if the task is cancelled: memory that the kernel uses may be about to go. */
  void stop() throws IOException {
    order(Layout.STOPPED);
    boolean interrupted = Thread.interrupted();
    try {
      await(() -> !isResident(), "stop", false);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  void stopPulse() {
    pulse.cancel(false);
  }

  /** A short wait makes no native call and allocates nothing. */
  void await(BooleanSupplier condition, String verb, boolean cancellable) throws IOException {
    long startNanos = System.nanoTime();
    do {
      for (int spin = 0; spin < SPINS_BETWEEN_CLOCKS; spin++) {
        if (condition.getAsBoolean()) {
          return;
        }
        Thread.onSpinWait();
      }
    } while (System.nanoTime() - startNanos < SPIN_NANOS);

    long heartbeat = Layout.acquire(memory, Layout.HEARTBEAT);
    for (Deadline deadline = waitPolicy.deadline(); ; LockSupport.parkNanos(NAP_NANOS)) {
      // Both come before the look, or a host that was paused could miss an answer.
      boolean late = deadline.hasPassed();
      boolean vanished = !kernel.isRunning() && isResident();
      if (condition.getAsBoolean()) {
        return;
      } else if (vanished) {
        throw new IOException("The resident kernel has ended without a word, and did not " + verb);
      } else if (late) {
        throw new IOException(
            "The resident kernel did not %s within %s ms. %s"
                .formatted(verb, waitPolicy.timeoutMs(), diagnosis(heartbeat)));
      } else if (cancellable) {
        waitPolicy.checkCancelled();
      }
    }
  }

  private String diagnosis(long earlierHeartbeat) {
    long beats = Layout.acquire(memory, Layout.HEARTBEAT) - earlierHeartbeat;
    return beats == 0
        ? "Its heartbeat stands still: it is stuck, or other work fills the GPU"
        : "Its heart beat " + beats + " times meanwhile";
  }

  boolean isActive() {
    return order % 4 == Layout.ACTIVE;
  }
}
