package io.faro.shuffle.replica;

import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.peers.Peer;
import io.faro.spark.compat.SparkInternals;
import io.faro.transport.Threads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.apache.spark.storage.BlockManagerId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.PartialFunction;
import scala.runtime.BoxedUnit;

/** Carries out the driver's orders to copy another executor's outputs to this one. Thread-safe. */
final class CopyMaker implements ThreadSafeRpcEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(CopyMaker.class);

  /** Enough that a dead owner's orders hold up no others. */
  private static final int THREADS = 16;

  private final SparkEnv env;
  private final ReplicaClient driver;
  private final CopyStore store;
  private final Replicas.Host host;
  private final ExecutorService threads = Threads.pool("faro-copy", THREADS);

  /** The orders under way whose shuffle has not been removed meanwhile. */
  private final List<OutputId> wanted = new ArrayList<>();

  CopyMaker(SparkEnv env, ReplicaClient driver, CopyStore store, Replicas.Host host) {
    this.env = env;
    this.driver = driver;
    this.store = store;
    this.host = host;
  }

  @Override
  public RpcEnv rpcEnv() {
    return env.rpcEnv();
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receive() {
    return SparkInternals.handler(
        message -> {
          Object[] order = (Object[]) message;
          OutputId output = new OutputId((Integer) order[0], (Long) order[1]);
          synchronized (this) {
            wanted.add(output);
          }
          threads.execute(() -> carryOut(output, (BlockManagerId) order[2]));
        });
  }

  private void carryOut(OutputId output, BlockManagerId owner) {
    Counters counters = new Counters();
    try {
      CopyOutcome outcome = CopyOutcome.STORED;
      try {
        copy(output, owner, counters);
      } catch (IOException | RuntimeException | OutOfMemoryError e) {
        outcome = e instanceof CopyStore.NoRoomException ? CopyOutcome.NO_ROOM : CopyOutcome.FAILED;
        LOG.warn(
            "Faro cannot copy map {} of shuffle {} from {}: {}",
            output.mapId(),
            output.shuffleId(),
            owner,
            e.toString());
      }
      if (!keep(output, outcome)) {
        outcome = CopyOutcome.FAILED;
      }
      if (!driver.report(output, owner, outcome)) {
        store.remove(output);
      }
      counters.add(outcome == CopyOutcome.STORED ? Counter.COPIES : Counter.COPIES_REFUSED, 1);
      host.report(output.shuffleId(), counters);
    } catch (Exception e) { // Spark would end the executor for an exception that no thread catches.
      LOG.debug("The executor or the driver is stopping", e);
    }
  }

  private void copy(OutputId output, BlockManagerId owner, Counters counters) throws IOException {
    TcpPieces tcp = new TcpPieces(env, owner, output);
    OutputManifest manifest = tcp.manifest();
    if (!copyByWrite(output, owner, manifest)) {
      store.store(output, manifest, new PieceStream(tcp, 0));
      counters.add(Counter.COPY_TCP_BYTES, manifest.sizeBytes());
    }
    counters.add(Counter.COPY_BYTES, manifest.sizeBytes());
  }

  private boolean copyByWrite(OutputId output, BlockManagerId owner, OutputManifest manifest)
      throws CopyStore.NoRoomException {
    ExecutorFetchResources resources = host.resources();
    Peer peer = resources.peers().find(List.of(owner.executorId())).get(owner.executorId());
    if (peer == null || peer.obstacle() != null) {
      return false;
    }
    peer.retain();
    try {
      store.store(
          output,
          manifest,
          new PieceStream(new WrittenPieces(resources, peer, output, manifest.sizeBytes()), 0));
      return true;
    } catch (CopyStore.NoRoomException e) {
      throw e;
    } catch (IOException e) {
      LOG.info("A copy from {} goes by TCP: {}", owner, e.toString());
      return false;
    } finally {
      peer.release();
    }
  }

  /** Returns false if the shuffle has gone, and takes the copy after it. */
  private synchronized boolean keep(OutputId output, CopyOutcome outcome) {
    boolean isWanted = wanted.remove(output);
    if (outcome == CopyOutcome.STORED && isWanted) {
      host.removeWithShuffle(output.shuffleId(), output.mapId());
    } else if (outcome == CopyOutcome.STORED) {
      store.remove(output);
    }
    return isWanted;
  }

  synchronized void forget(int shuffleId) {
    wanted.removeIf(output -> output.shuffleId() == shuffleId);
  }

  @Override
  public void onStop() {
    threads.shutdownNow();
  }
}
