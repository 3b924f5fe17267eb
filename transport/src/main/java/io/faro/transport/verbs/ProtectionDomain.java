package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.SVCRegMr;
import io.faro.transport.Access;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One device's protection domain, and its {@link DeviceKeys}. Thread-safe, but nothing may be
 * registered during or after {@link #close}.
 */
final class ProtectionDomain implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ProtectionDomain.class);

  private final int number;
  private final boolean isIwarp;
  private final IbvPd pd;
  private final ByteBuffer table;
  private final IbvMr tableRegistration;
  private volatile boolean retired;

  ProtectionDomain(IbvContext context, int number, boolean isIwarp, int slots) throws IOException {
    this.number = number;
    this.isIwarp = isIwarp;
    pd = context.allocPd();
    ByteBuffer allocated = null;
    try {
      allocated = Native.allocate(slots * DeviceKeys.ENTRY_BYTES);
      tableRegistration = register(allocated, Access.REMOTE_READ, false);
    } catch (IOException e) {
      if (allocated != null) {
        Native.free(allocated);
      }
      free(pd);
      throw e;
    }
    table = allocated;
  }

  int number() {
    return number;
  }

  boolean isIwarp() {
    return isIwarp;
  }

  /** From now on no region registers with it. */
  void retire() {
    retired = true;
  }

  boolean isRetired() {
    return retired;
  }

  IbvPd pd() {
    return pd;
  }

  DeviceKeys.Location tableLocation() {
    return new DeviceKeys.Location(
        number, tableRegistration.getAddr(), tableRegistration.getRkey());
  }

  IbvMr register(ByteBuffer memory, Access access, boolean isFile) throws IOException {
    int flags =
        switch (access) {
          // On iWARP, the answer to a READ is a kind of WRITE. No peer is told such a region's
          // rkey.
          case LOCAL -> isIwarp ? IbvMr.IBV_ACCESS_REMOTE_WRITE : 0;
          case REMOTE_READ -> IbvMr.IBV_ACCESS_REMOTE_READ;
          case REMOTE_WRITE -> IbvMr.IBV_ACCESS_REMOTE_WRITE;
        };
    SVCRegMr call =
        pd.regMr(
            Native.addressOf(memory),
            memory.capacity(),
            flags | (isFile ? 0 : IbvMr.IBV_ACCESS_LOCAL_WRITE));
    try {
      return call.execute().getMr();
    } finally {
      call.free();
    }
  }

  void publish(long key, IbvMr registration) {
    DeviceKeys.put(table, key, registration.getRkey());
  }

  void withdraw(long key) {
    DeviceKeys.remove(table, key);
  }

  /** Returns whether the device has let go of the memory. One that has been removed has. */
  static boolean deregister(IbvMr registration) {
    try {
      registration.deregMr().execute().free();
    } catch (IOException e) {
      if (!Native.meansDeviceIsGone(e)) {
        LOG.warn("Cannot deregister a region; its memory stays pinned", e);
        return false;
      }
    }
    return true;
  }

  static void free(IbvPd pd) {
    try {
      pd.deallocPd();
    } catch (Exception e) { // DiSNI declares no narrower type.
      LOG.debug("Cannot free a protection domain", e);
    }
  }

  @Override
  public void close() {
    if (deregister(tableRegistration)) {
      Native.free(table);
    }
    free(pd);
  }
}
