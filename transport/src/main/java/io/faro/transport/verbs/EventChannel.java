package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import com.ibm.disni.verbs.impl.NatRdmaEventChannel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An rdma_cm event channel and its ids. Its own lock guards DiSNI's side of it, and callers hold
 * that lock while they use an id.
 */
final class EventChannel implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EventChannel.class);

  private final NatRdmaEventChannel channel;
  private final VerbsOptions options;

  /** DiSNI adds each id to this map and never takes one out. */
  private final Map<?, ?> knownIds;

  EventChannel(VerbsOptions options) throws IOException {
    this.options = options;
    channel = (NatRdmaEventChannel) DeviceDiscovery.run(RdmaEventChannel::createEventChannel);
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
  synchronized RdmaCmId bind(InetAddress address, int port) throws IOException {
    RdmaCmId id = channel.createId(RdmaCm.RDMA_PS_TCP);
    try {
      if (options.trafficClass() >= 0) {
        Native.setTrafficClass(Native.handle(id), options.trafficClass());
      }
      Native.setAckTimeout(Native.handle(id), options.ackTimeoutExponent());
      Native.bind(Native.handle(id), address.getAddress(), port);
      return id;
    } catch (IOException e) {
      destroy(id);
      throw e;
    }
  }

  void resolve(RdmaCmId id, InetSocketAddress target, int timeoutMs) throws IOException {
    Native.resolve(
        Native.handle(id), target.getAddress().getAddress(), target.getPort(), timeoutMs);
  }

  void connect(RdmaCmId id, byte[] privateData) throws IOException {
    Native.connect(Native.handle(id), privateData);
  }

  void accept(RdmaCmId id, byte[] privateData) throws IOException {
    Native.setAckTimeout(Native.handle(id), options.ackTimeoutExponent());
    Native.accept(Native.handle(id), privateData);
  }

  /** Needs no lock. */
  boolean await(int timeoutMs) {
    return Native.awaitEvent(channel.getObjId(), timeoutMs);
  }

  synchronized @Nullable RdmaCmEvent poll() {
    try {
      return channel.getCmEvent(0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Once this returns, the id raises no event and its queue pair touches no memory. */
  synchronized void destroy(RdmaCmId id) {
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
  public synchronized void close() {
    try {
      channel.destroyEventChannel();
    } catch (IOException e) {
      LOG.debug("Cannot destroy the event channel", e);
    }
  }
}
