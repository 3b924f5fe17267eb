package io.faro.shuffle.fetch;

import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.peers.Peer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * All of a task's blocks that need no TCP: first the mapped ones, while the remote ones are already
 * on their way, and then those.
 *
 * <p>It runs on the task's thread. But a task can end while a helper thread, such as PySpark's, is
 * still reading. The lock and the closed flag keep that thread off memory that has gone.
 */
public final class OneSidedBlockSource implements BlockSource {
  private final FetchContext context;
  private final int shuffleId;
  private final MappedBlockSource mapped;
  private final RemoteBlockSource remote;
  private BlockSource current;
  private boolean closed;

  /** Chooses each owner's path. Owners without one are left to the fallback at once. */
  public OneSidedBlockSource(
      FetchContext context, String ownExecutorId, int shuffleId, List<OwnerBlocks> owners) {
    this.context = context;
    this.shuffleId = shuffleId;

    List<String> others =
        owners.stream()
            .map(blocks -> blocks.owner.executorId())
            .filter(id -> !id.equals(ownExecutorId))
            .toList();
    Map<String, Peer> peers = context.resources.peers().find(others);
    mapped = new MappedBlockSource(context);
    List<OwnerProgress> fetches = new ArrayList<>();
    for (OwnerBlocks blocks : owners) {
      Peer peer = peers.get(blocks.owner.executorId());
      if (blocks.owner.executorId().equals(ownExecutorId)) {
        mapped.add(blocks, MapOutputs.OWN);
      } else if (peer == null) {
        context.outcomes.fallBack(blocks, Counter.UNKNOWN_PEER);
      } else if (peer.isMappable()) {
        mapped.add(blocks, peer.localDirs());
      } else {
        Counter obstacle = peer.obstacle();
        if (obstacle != null) {
          context.outcomes.fallBack(blocks, obstacle);
        } else {
          fetches.add(new OwnerProgress(context, blocks, peer));
        }
      }
    }
    // In the tracker's order, all tasks would call on the same owner at once.
    Collections.shuffle(fetches, ThreadLocalRandom.current());
    remote = new RemoteBlockSource(context, fetches);
    current = mapped;
    context.resources.peers().startReading(shuffleId);
  }

  @Override
  public synchronized boolean next() {
    checkOpen();
    if (current == mapped) {
      remote.prefetch();
      if (mapped.next()) {
        return true;
      }
      current = remote;
    }
    return remote.next();
  }

  @Override
  public synchronized int read(byte[] target, int offset, int length) {
    checkOpen();
    return current.read(target, offset, length);
  }

  @Override
  public synchronized RuntimeException fail(Throwable cause) {
    checkOpen();
    return current.fail(cause);
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("The task that reads this shuffle has ended");
    }
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      mapped.close();
      remote.close();
      context.resources.peers().stopReading(shuffleId);
    }
  }
}
