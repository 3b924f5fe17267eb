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
 * <p>Every block has exactly one outcome: it is delivered here, it is left to the task's fallback,
 * or it raises FetchFailed.
 *
 * <p>A task can end while a helper thread, such as PySpark's, is still reading. The lock and the
 * closed flag keep that thread off memory that has gone.
 */
public final class OneSidedBlocks implements Blocks, AutoCloseable {
  private final FetchTask task;
  private final int shuffleId;
  private final MappedBlocks mapped;
  private final RemoteBlocks remote;
  private Blocks current;
  private boolean closed;

  /** Chooses each owner's path. Owners without one are left to the fallback at once. */
  public OneSidedBlocks(
      FetchTask task, String ownExecutorId, int shuffleId, List<OwnerBlocks> owners) {
    this.task = task;
    this.shuffleId = shuffleId;
    boolean encrypted = task.sources.settings().spark().whyHostsNeedTcp().isPresent();
    List<String> others =
        owners.stream()
            .map(blocks -> blocks.owner.executorId())
            .filter(id -> !id.equals(ownExecutorId))
            .toList();
    Map<String, Peer> peers = task.sources.peers().find(others);
    mapped = new MappedBlocks(task);
    List<OwnerFetch> fetches = new ArrayList<>();
    for (OwnerBlocks blocks : owners) {
      Peer peer = peers.get(blocks.owner.executorId());
      if (blocks.owner.executorId().equals(ownExecutorId)) {
        mapped.add(blocks, MapOutputs.OWN);
      } else if (peer == null) {
        task.fallBack(blocks, Counter.UNKNOWN_PEER);
      } else if (peer.isMappable()) {
        mapped.add(blocks, peer.localDirs());
      } else {
        Counter obstacle = peer.obstacle();
        if (obstacle != null) {
          task.fallBack(
              blocks,
              encrypted && obstacle == Counter.NO_TRANSPORT ? Counter.ENCRYPTED_NETWORK : obstacle);
        } else {
          fetches.add(new OwnerFetch(task, blocks, peer));
        }
      }
    }
    // In the tracker's order, all tasks would call on the same owner at once.
    Collections.shuffle(fetches, ThreadLocalRandom.current());
    remote = new RemoteBlocks(task, fetches);
    current = mapped;
    task.sources.peers().startReading(shuffleId);
  }

  @Override
  public synchronized boolean next() {
    checkOpen();
    if (current == mapped) {
      remote.runAhead();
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
      task.sources.peers().stopReading(shuffleId);
    }
  }
}
