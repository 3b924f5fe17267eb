package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmId;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;

/** A listening id on an address that belongs to an RDMA device with an active port. */
record Listener(RdmaCmId id, InetAddress address, int port, String deviceName) {
  private static final int BACKLOG = 1024;

  /** Tries each of this host's addresses, and names what was wrong with each if none will do. */
  static Listener open(EventChannel channel, VerbsOptions options) throws IOException {
    List<String> problems = new ArrayList<>();
    for (InetAddress address :
        NetworkFilter.parse(options.network()).candidates(options.preferredHost())) {
      try {
        return open(channel, address, options.port());
      } catch (IOException e) {
        String cause = String.valueOf(e.getMessage());
        if (cause.contains("(errno 98)")) {
          throw new IOException(
              "RDMA port "
                  + options.port()
                  + " is in use on "
                  + address.getHostAddress()
                  + "; choose another, or 0 for any free one",
              e);
        }
        problems.add(address.getHostAddress() + ": " + cause);
      }
    }
    throw new IOException(
        "No IPv4 address"
            + (options.network().isEmpty() ? "" : " in '" + options.network() + "'")
            + " is on an active RDMA device "
            + problems
            + "; give the device's interface an address ('rdma link' shows which it is)");
  }

  private static Listener open(EventChannel channel, InetAddress address, int port)
      throws IOException {
    RdmaCmId id = channel.bind(address, port);
    try {
      long handle = Native.handle(id);
      String device = Native.deviceName(handle);
      if (device == null) {
        throw new IOException("no RDMA device");
      } else if (!DeviceLimits.of(Native.deviceLimits(handle)).portActive()) {
        throw new IOException("the port of " + device + " is down");
      }
      id.listen(BACKLOG);
      return new Listener(id, address, Native.boundPort(handle), device);
    } catch (IOException e) {
      channel.destroy(id);
      throw e;
    }
  }
}
