package io.faro.transport.shm;

import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.MappedBytes;
import io.faro.transport.Mappings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * One peer's regions, mapped on first use. Copies run on the caller's thread under the read lock,
 * and unmapping takes the write lock, so a mapping goes only after its last reader.
 */
final class PeerMemory implements AutoCloseable {
  private static final class Mapping {
    final long key;
    final ByteBuffer memory;

    Mapping(long key, ByteBuffer memory) {
      this.key = key;
      this.memory = memory;
    }
  }

  private final Path folder;
  private final KeyTable keys;
  private final AtomicInteger spareMappings;
  private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
  private final List<Mapping> displaced = new ArrayList<>();
  private volatile @Nullable Mapping[] bySlot = new Mapping[0];
  private boolean closed;

  /** {@code spareMappings} counts down what all peers together may still keep mapped. */
  PeerMemory(Path folder, AtomicInteger spareMappings) throws IOException {
    this.folder = folder;
    this.keys = KeyTable.ofPeer(SegmentFolder.keyTable(folder));
    this.spareMappings = spareMappings;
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
    ByteBuffer kept = keptMapping(key, sizeBytes, access);
    ByteBuffer remote = kept != null ? kept : map(key, sizeBytes, access);
    ByteBuffer local = batch.local().memory();
    int i = first;
    try {
      for (int size = batch.size(); i < size && batch.remote(i).key() == key; i++) {
        int length = batch.length(i);
        int remoteOffset = batch.remoteOffset(i);
        if (length > sizeBytes - remoteOffset) {
          throw refused(key);
        } else if (access == Access.REMOTE_WRITE) {
          remote.put(remoteOffset, local, batch.localOffset(i), length);
        } else if (!MappedBytes.copy(remote, remoteOffset, local, batch.localOffset(i), length)) {
          throw new IOException("A peer's file shrank while it was mapped");
        }
      }
    } finally {
      if (kept == null) {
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

  private ByteBuffer map(long key, int sizeBytes, Access access) throws IOException {
    return Mappings.map(
        SegmentFolder.segment(folder, key), 0, sizeBytes, access == Access.REMOTE_WRITE);
  }

  private @Nullable ByteBuffer keptMapping(long key, int sizeBytes, Access access)
      throws IOException {
    ByteBuffer found = find(key);
    return found != null ? found : keep(key, sizeBytes, access);
  }

  private @Nullable ByteBuffer find(long key) {
    @Nullable Mapping[] mappings = bySlot;
    int slot = KeyTable.slotOf(key);
    Mapping mapping = slot < mappings.length ? mappings[slot] : null;
    return mapping != null && mapping.key == key ? mapping.memory : null;
  }

  private synchronized @Nullable ByteBuffer keep(long key, int sizeBytes, Access access)
      throws IOException {
    ByteBuffer found = find(key);
    if (found != null || spareMappings.get() <= 0) {
      return found;
    }
    Mapping mapping = new Mapping(key, map(key, sizeBytes, access));
    spareMappings.decrementAndGet();
    int slot = KeyTable.slotOf(key);
    @Nullable Mapping[] mappings =
        slot < bySlot.length ? bySlot : Arrays.copyOf(bySlot, 2 * slot + 8);
    Mapping previous = mappings[slot];
    if (previous != null) {
      displaced.add(previous);
    }
    mappings[slot] = mapping;
    bySlot = mappings;
    return mapping.memory;
  }

  /** Unmaps the regions that the peer has withdrawn, so that their pages and disk space return. */
  void dropRevoked() {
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
      @Nullable Mapping[] mappings = bySlot;
      for (int slot = 0; slot < mappings.length; slot++) {
        Mapping mapping = mappings[slot];
        if (mapping != null && (all || !keys.isLive(mapping.key))) {
          displaced.add(mapping);
          mappings[slot] = null;
        }
      }
      displaced.forEach(mapping -> Mappings.free(mapping.memory));
      spareMappings.addAndGet(displaced.size());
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
