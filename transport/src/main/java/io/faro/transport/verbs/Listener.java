package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Secret;
import java.io.IOException;
import java.net.InetSocketAddress;

/** A listening id, on an address of an RDMA port. Connections also start from that address. */
record Listener(
    RdmaCmId id,
    LocalAddress address,
    InetSocketAddress socket,
    Port port,
    VerbsDevice device,
    Handshake handshake) {
  private static final int BACKLOG = 1024;

  /** Starts to listen on an id that is bound. */
  static Listener on(
      RdmaCmId id, LocalAddress address, Port port, VerbsDevice device, Secret secret)
      throws IOException {
    InetSocketAddress socket =
        new InetSocketAddress(address.address(), Native.boundPort(Native.handle(id)));
    id.listen(BACKLOG);
    return new Listener(id, address, socket, port, device, new Handshake(secret, socket));
  }
}
