package io.faro.moe.spark;

import io.faro.moe.Rendezvous;
import io.faro.moe.exchange.group.TransportSource;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.DriverClient;
import io.faro.spark.runtime.ExecutorRuntime;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import java.util.List;
import java.util.Optional;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;

/**
 * Ranks that are barrier tasks. They use their executors' runtimes, and so the shuffle's
 * transports, budget and secret.
 *
 * <p>A runtime needs the driver's endpoint, which the shuffle manager and {@link MoeStage} open.
 * Without either, or if a runtime does not suit them, the ranks open transports of their own.
 * Spark's secret is then part of theirs too, so what passes through {@link #allGather} is not
 * enough to connect.
 */
record BarrierRendezvous(BarrierTaskContext task, Settings settings)
    implements Rendezvous, TransportSource {
  /** Enough for channels of their full size. */
  private static final long AMPLE_BYTES_FOR_A_PEER = 128 << 20;

  @Override
  public int rank() {
    return task.partitionId();
  }

  @Override
  public List<String> allGather(String text) {
    // Each of Spark's barrier calls sleeps for a second.
    return task.numPartitions() == 1 ? List.of(text) : List.of(task.allGather(text));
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
