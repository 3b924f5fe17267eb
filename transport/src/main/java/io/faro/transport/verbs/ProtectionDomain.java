package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.SVCRegMr;
import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Mappings;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A device's protection domain and the regions in it, under the budget. Thread-safe. */
final class ProtectionDomain implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ProtectionDomain.class);

  private final IbvPd pd;
  private final Budget budget;
  private final Set<VerbsRegion> live = ConcurrentHashMap.newKeySet();

  /** Registrations share the read lock, so pinning a large file holds up no other. */
  private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();

  private boolean closed;

  ProtectionDomain(IbvContext context, Budget budget) throws IOException {
    this.pd = context.allocPd();
    this.budget = budget;
  }

  IbvPd pd() {
    return pd;
  }

  private interface Backing {
    ByteBuffer create() throws IOException;
  }

  VerbsRegion allocate(int sizeBytes, Access access) throws IOException {
    int flags =
        IbvMr.IBV_ACCESS_LOCAL_WRITE
            | switch (access) {
              case LOCAL -> 0;
              case REMOTE_READ -> IbvMr.IBV_ACCESS_REMOTE_READ;
              case REMOTE_WRITE -> IbvMr.IBV_ACCESS_REMOTE_WRITE;
            };
    return add(sizeBytes, flags, () -> Native.allocate(sizeBytes), Native::free);
  }

  VerbsRegion register(Path file) throws IOException {
    int sizeBytes = Mappings.mappableSize(file);
    try {
      return register(file, sizeBytes, false);
    } catch (IOException e) {
      if (!String.valueOf(e.getMessage()).contains("(errno 14)")) {
        throw e;
      }
      // Linux 6.1 answers EFAULT to a read-only mapping. Peers still get read access only.
      return register(file, sizeBytes, true);
    }
  }

  private VerbsRegion register(Path file, int sizeBytes, boolean writable) throws IOException {
    return add(
        sizeBytes,
        IbvMr.IBV_ACCESS_REMOTE_READ,
        () -> Mappings.map(file, 0, sizeBytes, writable),
        Mappings::free);
  }

  private VerbsRegion add(int sizeBytes, int flags, Backing backing, Consumer<ByteBuffer> free)
      throws IOException {
    budget.reserveRegion(sizeBytes);
    ByteBuffer memory = null;
    lock.readLock().lock();
    try {
      if (closed) {
        throw new IOException("The verbs transport is closed");
      }
      memory = backing.create();
      SVCRegMr call = pd.regMr(Native.addressOf(memory), sizeBytes, flags);
      try {
        VerbsRegion region = new VerbsRegion(memory, call.execute().getMr(), free);
        live.add(region);
        return region;
      } finally {
        call.free();
      }
    } catch (IOException e) {
      if (memory != null) {
        free.accept(memory);
      }
      budget.releaseRegion(sizeBytes);
      throw e;
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Whether this call took the region from the device, so that its memory may go. */
  private boolean deregister(VerbsRegion region) {
    lock.readLock().lock();
    try {
      if (!live.remove(region)) {
        return false;
      }
      region.mr.deregMr().execute().free();
      budget.releaseRegion(region.remote.sizeBytes());
      return true;
    } catch (IOException e) {
      LOG.warn("Cannot deregister a region; its memory stays pinned", e);
      return false;
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Deregisters what is left. A thread may still use that memory, so it stays mapped. */
  @Override
  public void close() {
    lock.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        live.forEach(this::deregister);
        pd.deallocPd();
      }
    } catch (Exception e) {
      LOG.debug("Cannot free the protection domain", e);
    } finally {
      lock.writeLock().unlock();
    }
  }

  final class VerbsRegion implements Region {
    private final ByteBuffer memory;
    private final IbvMr mr;
    private final RemoteRegion remote;
    private final Consumer<ByteBuffer> free;

    private VerbsRegion(ByteBuffer memory, IbvMr mr, Consumer<ByteBuffer> free) {
      this.memory = memory;
      this.mr = mr;
      this.free = free;
      this.remote = new RemoteRegion(mr.getRkey(), mr.getAddr(), mr.getLength());
    }

    int localKey() {
      return mr.getLkey();
    }

    long address() {
      return remote.address();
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
      if (deregister(this)) {
        free.accept(memory);
      }
    }
  }
}
