package io.faro.moe.spark;

import io.faro.moe.Rendezvous;
import io.faro.moe.exchange.group.TransportSource;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.DriverClient;
import io.faro.spark.runtime.ExecutorRuntime;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;

/**
 * Ranks that are barrier tasks. They use their executors' runtimes, and so the shuffle's
 * transports, budget and secret.
 *
 * <p>A runtime needs the driver's endpoint, which the shuffle manager and {@link MoeStage} open.
 * Without either, or if a runtime does not suit them, the ranks open transports of their own.
 * Spark's secret is then part of theirs too, so what passes through {@link #allGather} is not
 * enough to connect.
 */
final class BarrierRendezvous implements Rendezvous, TransportSource {
  /** Enough for channels of their full size. */
  private static final long AMPLE_BYTES_FOR_A_PEER = 128 << 20;

  private static final long LONGEST_NAP_NANOS = 100_000_000;

  private final BarrierTaskContext task;
  private final Settings settings;
  private @Nullable Boolean meetsAtDriver;

  /** Unless all ranks know that the driver's endpoint is open, they ask each other first. */
  BarrierRendezvous(BarrierTaskContext task, Settings settings, boolean endpointIsOpen) {
    this.task = task;
    this.settings = settings;
    meetsAtDriver = endpointIsOpen ? true : null;
  }

  @Override
  public int rank() {
    return task.partitionId();
  }

  @Override
  public List<String> allGather(String text) throws IOException {
    if (task.numPartitions() == 1) {
      return List.of(text);
    }
    if (meetsAtDriver == null) {
      meetsAtDriver =
          Arrays.stream(task.allGather(Boolean.toString(DriverClient.isServed(SparkEnv.get()))))
              .allMatch(Boolean::parseBoolean);
    }
    // Each of Spark's barrier calls sleeps for a second.
    return meetsAtDriver ? meetAtDriver(text) : List.of(task.allGather(text));
  }

  private List<String> meetAtDriver(String text) throws IOException {
    DriverClient driver = new DriverClient(SparkEnv.get());
    String group = task.stageId() + "." + task.stageAttemptNumber();
    Deadline deadline =
        Deadline.afterMs(
            1000 * SparkEnv.get().conf().getTimeAsSeconds("spark.barrier.sync.timeout", "365d"));
    driver.post(group, rank(), task.numPartitions(), text);
    for (long napNanos = 1_000_000;
        !deadline.hasPassed();
        napNanos = Math.min(LONGEST_NAP_NANOS, napNanos * 3 / 2)) {
      List<String> all = driver.collect(group, rank());
      if (!all.isEmpty()) {
        return all;
      }
      task.killTaskIfInterrupted();
      LockSupport.parkNanos(napNanos);
    }
    throw new IOException(
        "Not all "
            + task.numPartitions()
            + " ranks came to set-up within spark.barrier.sync.timeout");
  }

  @Override
  public Optional<Shared> shared() {
    if (!DriverClient.isServed(SparkEnv.get())) {
      return Optional.empty();
    }
    ExecutorRuntime runtime = ExecutorRuntime.of(SparkEnv.get(), settings);
    if (!runtime.suitsAnotherUser((task.numPartitions() - 1) * AMPLE_BYTES_FOR_A_PEER)) {
      return Optional.empty();
    }
    return Optional.of(
        new Shared() {
          @Override
          public long maxPinnedBytes() {
            return runtime.outputBudget().lendableBytes();
          }

          @Override
          public List<Transport> open(Receiver receiver) {
            return runtime.share(receiver);
          }
        });
  }

  @Override
  public Secret secretFrom(String token) {
    return DriverClient.secret(token, SparkEnv.get().securityManager());
  }
}
