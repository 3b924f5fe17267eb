package io.faro.moe.exchange;

import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Opens a rank's transports, and chooses one for each peer. */
final class Endpoints {
  static final List<String> NAMES = List.of(ShmTransport.NAME, VerbsTransport.NAME);
  private static final int MAX_REGIONS = 2048;
  private static final int MAX_CONNECTIONS = 512;

  private Endpoints() {}

  /**
   * On one host only the first transport that is asked for is opened. Across hosts verbs is too.
   */
  static Map<String, Transport> open(
      Wiring wiring, Secret secret, boolean acrossHosts, Receiver receiver, Cleanup cleanup)
      throws IOException {
    if (acrossHosts
        && !(wiring.transports().contains(VerbsTransport.NAME) && VerbsTransport.hostHasDevice())) {
      throw new IOException(
          "Ranks on different hosts need RDMA, but "
              + (VerbsTransport.hostHasDevice()
                  ? "the transports leave out verbs"
                  : "this host has no RDMA device")
              + ". Provide it, or run all ranks on one host");
    }
    // The lanes' sizes bound the bytes.
    Budget budget = new Budget(Long.MAX_VALUE, MAX_REGIONS, MAX_CONNECTIONS);
    Map<String, Transport> opened = new HashMap<>();
    for (String name : acrossHosts ? wiring.transports() : wiring.transports().subList(0, 1)) {
      Transport transport =
          name.equals(ShmTransport.NAME)
              ? ShmTransport.open(wiring.shmFolder(), secret, budget, receiver)
              : VerbsTransport.open(wiring.verbs(), secret, budget, receiver);
      cleanup.add(transport::close);
      opened.put(name, transport);
    }
    return opened;
  }

  /** {@code addresses} are the peer's, in the order of {@link #NAMES}. */
  static Transport choose(
      Wiring wiring, Map<String, Transport> own, int peer, boolean sameHost, List<String> addresses)
      throws IOException {
    for (String name : wiring.transports()) {
      Transport transport = own.get(name);
      String address = addresses.get(NAMES.indexOf(name));
      if (transport != null
          && !address.isEmpty()
          && (!name.equals(ShmTransport.NAME) || (sameHost && ShmTransport.isVisible(address)))) {
        return transport;
      }
    }
    throw new IOException(
        "No transport links ranks "
            + wiring.rank()
            + " and "
            + peer
            + ". Let them share "
            + wiring.shmFolder()
            + ", or put verbs first among the transports");
  }
}
