package io.faro.shuffle.replica;

import io.faro.spark.compat.ShuffleTracking;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.metrics.FaroSource;
import io.faro.transport.Threads;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.PartialFunction;
import scala.runtime.BoxedUnit;

/**
 * Connects the driver's {@link ReplicaLedger} to Spark and to each executor's {@link
 * ReplicaClient}.
 */
public final class ReplicaEndpoint implements ThreadSafeRpcEndpoint {
  static final String NAME = "FaroReplicas";
  static final String JOIN = "join";
  static final String COPY_ENDED = "copyEnded";
  static final String HAND_OVER = "handOver";
  static final String HOLDERS = "holders";

  private static final Logger LOG = LoggerFactory.getLogger(ReplicaEndpoint.class);
  private static final long CATCH_UP_MS = 100;
  private static final long REVIEW_MS = 1000;

  /** A process runs one application at a time. */
  private static volatile @Nullable ReplicaLedger current;

  private final SparkContext spark;
  private final ReplicaLedger ledger;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("faro-replicas"));

  private ReplicaEndpoint(SparkContext spark) {
    this.spark = spark;
    ledger = new ReplicaLedger((MapOutputTrackerMaster) spark.env().mapOutputTracker());
  }

  public static void start(SparkContext spark) {
    ReplicaEndpoint endpoint = new ReplicaEndpoint(spark);
    spark
        .listenerBus()
        .addToManagementQueue(
            new SparkListener() {
              @Override
              public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
                endpoint.ledger.onExecutorRemoved(removed.executorId());
              }
            });
    endpoint.repeat(endpoint.ledger::catchUp, CATCH_UP_MS);
    ShuffleTracking.of(spark)
        .ifPresent(
            tracking -> {
              spark.listenerBus().addToManagementQueue(new IdleRelease(endpoint.ledger, tracking));
              endpoint.repeat(() -> spark.listenerBus().post(new IdleRelease.Review()), REVIEW_MS);
            });
    current = endpoint.ledger;
    spark
        .env()
        .metricsSystem()
        .registerSource(
            new FaroSource(
                List.of(() -> Map.of("replica.missing", endpoint.ledger.outputsWithoutCopy()))));
    spark.env().rpcEnv().setupEndpoint(NAME, endpoint);
  }

  /** Empty without replicas. */
  public static Optional<Long> outputsWithoutCopy() {
    return Optional.ofNullable(current).map(ReplicaLedger::outputsWithoutCopy);
  }

  private void repeat(Runnable work, long everyMs) {
    var unused =
        timer.scheduleWithFixedDelay(
            () -> {
              try {
                work.run();
              } catch (RuntimeException | LinkageError e) {
                LOG.error("Faro makes no more copies of map outputs", e);
                timer.shutdown();
              }
            },
            0,
            everyMs,
            TimeUnit.MILLISECONDS);
  }

  @Override
  public RpcEnv rpcEnv() {
    return spark.env().rpcEnv();
  }

  @Override
  public void onStop() {
    current = null;
    timer.shutdown();
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext caller) {
    return SparkInternals.handler(request -> caller.reply(answer((Object[]) request)));
  }

  /** Spark's RPC cannot load classes from a user's jar, so a message is an array of its fields. */
  private Object answer(Object[] request) {
    return switch ((String) request[0]) {
      case JOIN -> {
        RpcEndpointRef holder = (RpcEndpointRef) request[3];
        ledger.join(
            new CopyPlacement.Holder(
                (BlockManagerId) request[1],
                (BlockManagerId) request[2],
                (output, owner) ->
                    holder.send(new Object[] {output.shuffleId(), output.mapId(), owner})));
        yield true;
      }
      case COPY_ENDED ->
          ledger.onCopyEnded(
              new OutputId((Integer) request[1], (Long) request[2]),
              (String) request[3],
              (String) request[4],
              CopyOutcome.valueOf((String) request[5]));
      case HAND_OVER ->
          ledger.handOver((String) request[1], (int[]) request[2], (long[]) request[3]);
      case HOLDERS ->
          LongStream.of((long[]) request[2])
              .mapToObj(
                  mapId ->
                      ledger.holdersOf(new OutputId((Integer) request[1], mapId)).stream()
                          .map(
                              (Boolean) request[3]
                                  ? CopyPlacement.Holder::server
                                  : CopyPlacement.Holder::executor)
                          .toArray(BlockManagerId[]::new))
              .toArray(BlockManagerId[][]::new);
      default ->
          throw new IllegalArgumentException(
              "Unknown request " + request[0] + "; do all nodes have the same faro.jar?");
    };
  }
}
