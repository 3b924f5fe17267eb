package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import com.ibm.disni.verbs.impl.NatRdmaEventChannel;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An rdma_cm event channel and its ids. DiSNI's side of it is not thread-safe: callers lock. */
final class EventChannel implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EventChannel.class);

  private final NatRdmaEventChannel channel;
  private final int trafficClass;

  /** DiSNI adds each id to this map and never takes one out. */
  private final Map<?, ?> knownIds;

  EventChannel(int trafficClass) throws IOException {
    this.trafficClass = trafficClass;
    channel = (NatRdmaEventChannel) RdmaEventChannel.createEventChannel();
    try {
      Field field = NatRdmaEventChannel.class.getDeclaredField("idMap");
      field.setAccessible(true);
      knownIds = (Map<?, ?>) field.get(channel);
    } catch (ReflectiveOperationException e) {
      close();
      throw new IOException("Another DiSNI than 2.1 is on the class path; remove it", e);
    }
  }

  /** A new id on a local address, and so on that address's device. */
  RdmaCmId bind(InetAddress address, int port) throws IOException {
    RdmaCmId id = channel.createId(RdmaCm.RDMA_PS_TCP);
    try {
      if (trafficClass >= 0) {
        Native.setTrafficClass(Native.handle(id), trafficClass);
      }
      id.bindAddr(new InetSocketAddress(address, port));
      return id;
    } catch (IOException e) {
      destroy(id);
      throw e;
    }
  }

  /** Needs no lock. */
  boolean await(int timeoutMs) {
    return Native.awaitEvent(channel.getObjId(), timeoutMs);
  }

  @Nullable RdmaCmEvent poll() throws IOException {
    return channel.getCmEvent(0);
  }

  /** Once this returns, the id raises no event and its queue pair touches no memory. */
  void destroy(RdmaCmId id) {
    if (!id.isOpen()) {
      return;
    }
    try {
      if (id.getQp() != null) {
        id.disconnect();
        id.destroyQP();
      }
      id.destroyId();
      knownIds.remove(Native.handle(id));
    } catch (IOException e) {
      LOG.warn("Cannot destroy an RDMA connection", e);
    }
  }

  @Override
  public void close() {
    try {
      channel.destroyEventChannel();
    } catch (IOException e) {
      LOG.debug("Cannot destroy the event channel", e);
    }
  }
}
