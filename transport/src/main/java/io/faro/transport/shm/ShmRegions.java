package io.faro.transport.shm;

import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Mappings;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A transport's own regions: segments in its folder, links to files, and private buffers. */
final class ShmRegions implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShmRegions.class);

  private final Path folder;
  private final Budget budget;
  private final SharedKeys keys;
  private final Set<ShmRegion> live = new HashSet<>();
  private boolean closed;

  ShmRegions(Path folder, Budget budget) throws IOException {
    this.folder = folder;
    this.budget = budget;
    this.keys = SharedKeys.create(SegmentFolder.keyTable(folder), budget.maxRegions());
  }

  private interface Backing {
    ByteBuffer create(Path segment) throws IOException;
  }

  Region allocate(int sizeBytes, Access access) throws IOException {
    return add(
        sizeBytes,
        access,
        segment ->
            access == Access.LOCAL
                ? allocatePrivate(sizeBytes)
                : SegmentFolder.allocate(segment, sizeBytes));
  }

  Region register(Path file) throws IOException {
    int sizeBytes = Mappings.mappableSize(file);
    return add(
        sizeBytes,
        Access.REMOTE_READ,
        segment -> {
          Files.createSymbolicLink(segment, file.toAbsolutePath());
          return Mappings.map(file, 0, sizeBytes, false);
        });
  }

  private static ByteBuffer allocatePrivate(int sizeBytes) throws IOException {
    try {
      return ByteBuffer.allocateDirect(sizeBytes);
    } catch (OutOfMemoryError e) {
      throw new IOException("No direct memory left; raise -XX:MaxDirectMemorySize", e);
    }
  }

  private synchronized Region add(int sizeBytes, Access access, Backing backing)
      throws IOException {
    if (closed) {
      throw new IOException("The shm transport is closed");
    }
    budget.reserveRegion(sizeBytes);
    long key = 0;
    try {
      key = keys.grant(sizeBytes, access);
      ByteBuffer memory = backing.create(SegmentFolder.segment(folder, key));
      ShmRegion region = new ShmRegion(memory, new RemoteRegion(key, 0, sizeBytes));
      live.add(region);
      return region;
    } catch (IOException e) {
      if (key != 0) {
        withdraw(key);
      }
      budget.releaseRegion(sizeBytes);
      throw e;
    }
  }

  private void withdraw(long key) {
    keys.revoke(key);
    try {
      Files.deleteIfExists(SegmentFolder.segment(folder, key));
    } catch (IOException e) {
      LOG.debug("Cannot remove a segment of {}", folder, e);
    }
  }

  private synchronized boolean revoke(ShmRegion region) {
    if (!live.remove(region)) {
      return false;
    }
    withdraw(region.remote.key());
    budget.releaseRegion(region.remote.sizeBytes());
    return true;
  }

  /** Revokes what is left. A thread may still use that memory, so the collector frees it. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      List.copyOf(live).forEach(this::revoke);
      keys.close();
    }
  }

  private final class ShmRegion implements Region {
    private final ByteBuffer memory;
    private final RemoteRegion remote;

    ShmRegion(ByteBuffer memory, RemoteRegion remote) {
      this.memory = memory;
      this.remote = remote;
    }

    @Override
    public ByteBuffer memory() {
      return memory;
    }

    @Override
    public RemoteRegion remote() {
      return remote;
    }

    @Override
    public void close() {
      if (revoke(this)) {
        Mappings.free(memory);
      }
    }
  }
}
