package io.faro.shuffle.replica;

import io.faro.shuffle.fetch.Holders;
import io.faro.spark.compat.SparkInternals;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.shuffle.ShuffleBlockInfo;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.util.RpcUtils$;

/** An executor's side of the {@link ReplicaEndpoint}. Thread-safe. */
final class ReplicaClient implements Holders {
  private final SparkEnv env;
  private final RpcEndpointRef driver;

  /** Throws if the driver has not opened its endpoint. */
  ReplicaClient(SparkEnv env) {
    this.env = env;
    driver = RpcUtils$.MODULE$.makeDriverRef(ReplicaEndpoint.NAME, env.conf(), env.rpcEnv());
  }

  void join(RpcEndpointRef orders) {
    ask(
        ReplicaEndpoint.JOIN,
        env.blockManager().blockManagerId(),
        env.blockManager().shuffleServerId(),
        orders);
  }

  /** Returns false if Spark has removed the shuffle. */
  boolean report(OutputId output, BlockManagerId owner, CopyOutcome outcome) {
    return (Boolean)
        ask(
            ReplicaEndpoint.COPY_ENDED,
            output.shuffleId(),
            output.mapId(),
            owner.executorId(),
            env.executorId(),
            outcome.name());
  }

  /** Those of a decommissioned executor's outputs that Spark still has to migrate. */
  List<ShuffleBlockInfo> handOver(List<ShuffleBlockInfo> stored) {
    boolean[] mayGo =
        (boolean[])
            ask(
                ReplicaEndpoint.HAND_OVER,
                env.executorId(),
                stored.stream().mapToInt(ShuffleBlockInfo::shuffleId).toArray(),
                stored.stream().mapToLong(ShuffleBlockInfo::mapId).toArray());
    return IntStream.range(0, stored.size()).filter(i -> !mayGo[i]).mapToObj(stored::get).toList();
  }

  @Override
  public List<List<BlockManagerId>> of(int shuffleId, long[] mapIds, String ownerId) {
    return find(shuffleId, mapIds, ownerId, true);
  }

  private List<List<BlockManagerId>> find(
      int shuffleId, long[] mapIds, String ownerId, boolean servers) {
    List<List<BlockManagerId>> holders =
        Stream.of((BlockManagerId[][]) ask(ReplicaEndpoint.HOLDERS, shuffleId, mapIds, servers))
            .map(List::of)
            .toList();
    if (holders.stream()
        .anyMatch(
            each ->
                !each.isEmpty()
                    && each.stream().noneMatch(holder -> holder.executorId().equals(ownerId)))) {
      // A running stage would keep its old addresses. With new ones, its next tasks go straight to
      // the copies.
      env.mapOutputTracker().unregisterShuffle(shuffleId);
    }
    return holders;
  }

  @Override
  public InputStream resume(int shuffleId, long mapId, long offset, String ownerId)
      throws IOException {
    BlockManagerId other =
        find(shuffleId, new long[] {mapId}, ownerId, false).get(0).stream()
            .filter(holder -> !holder.executorId().equals(ownerId))
            .findFirst()
            .orElseThrow(() -> new IOException("The output has no copy"));
    return new PieceStream(new TcpPieces(env, other, new OutputId(shuffleId, mapId)), offset);
  }

  private Object ask(Object... request) {
    return driver.askSync(request, SparkInternals.ANY);
  }
}
