package io.faro.shuffle.fetch;

import com.codahale.metrics.MetricSet;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockPushingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.MergeFinalizerListener;
import org.apache.spark.network.shuffle.MergedBlocksMetaListener;
import org.apache.spark.network.shuffle.checksum.Cause;

/** The base of clients that fetch blocks in their own way, and leave all else to Spark's. */
abstract class ForwardingClient extends BlockStoreClient {
  final BlockStoreClient tcp;

  ForwardingClient(BlockStoreClient tcp) {
    this.tcp = tcp;
  }

  @Override
  public Cause diagnoseCorruption(
      String host,
      int port,
      String executorId,
      int shuffleId,
      long mapId,
      int reduceId,
      long checksum,
      String algorithm) {
    return tcp.diagnoseCorruption(
        host, port, executorId, shuffleId, mapId, reduceId, checksum, algorithm);
  }

  @Override
  public MetricSet shuffleMetrics() {
    return tcp.shuffleMetrics();
  }

  @Override
  public void setAppAttemptId(String attemptId) {
    tcp.setAppAttemptId(attemptId);
  }

  @Override
  public String getAppAttemptId() {
    return tcp.getAppAttemptId();
  }

  @Override
  public void getHostLocalDirs(
      String host, int port, String[] executorIds, CompletableFuture<Map<String, String[]>> dirs) {
    tcp.getHostLocalDirs(host, port, executorIds, dirs);
  }

  @Override
  public void pushBlocks(
      String host,
      int port,
      String[] blockIds,
      ManagedBuffer[] buffers,
      BlockPushingListener listener) {
    tcp.pushBlocks(host, port, blockIds, buffers, listener);
  }

  @Override
  public void finalizeShuffleMerge(
      String host, int port, int shuffleId, int mergeId, MergeFinalizerListener listener) {
    tcp.finalizeShuffleMerge(host, port, shuffleId, mergeId, listener);
  }

  @Override
  public void getMergedBlockMeta(
      String host,
      int port,
      int shuffleId,
      int mergeId,
      int reduceId,
      MergedBlocksMetaListener listener) {
    tcp.getMergedBlockMeta(host, port, shuffleId, mergeId, reduceId, listener);
  }

  @Override
  public boolean removeShuffleMerge(String host, int port, int shuffleId, int mergeId) {
    return tcp.removeShuffleMerge(host, port, shuffleId, mergeId);
  }
}
