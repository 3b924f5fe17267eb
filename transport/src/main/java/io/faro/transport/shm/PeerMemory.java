package io.faro.transport.shm;

import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Budget;
import io.faro.transport.MappedBytes;
import io.faro.transport.Mappings;
import io.faro.transport.WindowedFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * One peer's regions. Its segments are mapped on first use, and stay mapped while the budget has
 * room. Its files are never mapped whole. Copies run on the caller's thread under the read lock,
 * and unmapping takes the write lock, so a mapping goes only after its last reader.
 */
final class PeerMemory implements AutoCloseable {
  private final class PeerRegion {
    final long key;
    final WindowedFile file;

    /** All of the region, if it stays mapped. */
    final @Nullable ByteBuffer memory;

    volatile boolean used;

    PeerRegion(long key, int sizeBytes, Access access) throws IOException {
      this.key = key;
      file = new WindowedFile(SegmentFolder.segment(folder, key), sizeBytes, budget);
      boolean keep = !Files.isSymbolicLink(file.path()) && budget.tryReserveMapping(sizeBytes);
      try {
        memory = keep ? map(access) : null;
      } catch (IOException e) {
        budget.releaseMapping(sizeBytes);
        throw e;
      }
    }

    ByteBuffer map(Access access) throws IOException {
      return Mappings.map(file.path(), 0, (int) file.sizeBytes(), access == Access.REMOTE_WRITE);
    }

    void free() {
      file.close();
      if (memory != null) {
        budget.releaseMapping(memory.capacity());
        Mappings.free(memory);
      }
    }
  }

  private final Path folder;
  private final SharedKeys keys;
  private final Budget budget;
  private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
  private final List<PeerRegion> displaced = new ArrayList<>();
  private volatile @Nullable PeerRegion[] bySlot = new PeerRegion[0];
  private boolean closed;

  PeerMemory(Path folder, Budget budget) throws IOException {
    this.folder = folder;
    this.keys = SharedKeys.ofPeer(SegmentFolder.keyTable(folder));
    this.budget = budget;
  }

  void transfer(Batch batch, Access access) throws IOException {
    lock.readLock().lock();
    try {
      if (closed) {
        throw new IOException("The connection is closed");
      }
      for (int next = 0; next < batch.size(); ) {
        next = copyRun(batch, next, access);
      }
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Does the copies from {@code first} on that share a region, and returns where they end. */
  private int copyRun(Batch batch, int first, Access access) throws IOException {
    long key = batch.remote(first).key();
    int sizeBytes = keys.sizeIfAllowed(key, access);
    if (sizeBytes < 0) {
      throw refused(key);
    }
    PeerRegion found = find(key);
    PeerRegion region = found != null ? found : add(key, sizeBytes, access);
    if (!region.used) {
      region.used = true;
    }
    ByteBuffer remote =
        region.memory == null && access == Access.REMOTE_WRITE ? region.map(access) : region.memory;
    ByteBuffer local = batch.local().memory();
    int i = first;
    try {
      for (int size = batch.size(); i < size && batch.remote(i).key() == key; i++) {
        int length = batch.length(i);
        int remoteOffset = batch.remoteOffset(i);
        if (length > sizeBytes - remoteOffset) {
          throw refused(key);
        } else if (remote == null) {
          region.file.read(remoteOffset, local, batch.localOffset(i), length);
        } else if (access == Access.REMOTE_WRITE) {
          remote.put(remoteOffset, local, batch.localOffset(i), length);
        } else if (!MappedBytes.copy(remote, remoteOffset, local, batch.localOffset(i), length)) {
          throw new IOException("A peer's segment shrank while it was mapped");
        }
      }
    } finally {
      if (remote != null && region.memory == null) {
        Mappings.free(remote);
      }
    }
    if (!keys.isLive(key)) {
      throw refused(key);
    }
    return i;
  }

  private static IOException refused(long key) {
    return new IOException("remote access error for key " + Long.toHexString(key));
  }

  private @Nullable PeerRegion find(long key) {
    @Nullable PeerRegion[] regions = bySlot;
    int slot = SharedKeys.slotOf(key);
    PeerRegion region = slot < regions.length ? regions[slot] : null;
    return region != null && region.key == key ? region : null;
  }

  private synchronized PeerRegion add(long key, int sizeBytes, Access access) throws IOException {
    PeerRegion found = find(key);
    if (found != null) {
      return found;
    }
    PeerRegion region = new PeerRegion(key, sizeBytes, access);
    int slot = SharedKeys.slotOf(key);
    @Nullable PeerRegion[] regions =
        slot < bySlot.length ? bySlot : Arrays.copyOf(bySlot, 2 * slot + 8);
    PeerRegion previous = regions[slot];
    if (previous != null) {
      displaced.add(previous);
    }
    regions[slot] = region;
    bySlot = regions;
    return region;
  }

  /**
   * Unmaps the regions that the peer has withdrawn, so that their pages and disk space return.
   * Where mapped bytes are limited, those that were not used since the last call go too.
   */
  void unmapUnused() {
    unmap(false);
  }

  @Override
  public void close() {
    unmap(true);
  }

  private void unmap(boolean all) {
    lock.writeLock().lock();
    try {
      if (closed) {
        return;
      }
      @Nullable PeerRegion[] regions = bySlot;
      for (int slot = 0; slot < regions.length; slot++) {
        PeerRegion region = regions[slot];
        if (region == null) {
          continue;
        }
        if (all || !keys.isLive(region.key) || (!region.used && budget.limitsMappedBytes())) {
          displaced.add(region);
          regions[slot] = null;
        }
        region.used = false;
      }
      displaced.forEach(PeerRegion::free);
      displaced.clear();
      if (all) {
        closed = true;
        keys.close();
      }
    } finally {
      lock.writeLock().unlock();
    }
  }
}
