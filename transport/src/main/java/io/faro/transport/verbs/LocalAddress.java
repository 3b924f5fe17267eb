package io.faro.transport.verbs;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** One of this host's IP addresses, with its interface and its subnet. */
public record LocalAddress(String interfaceName, InetAddress address, int prefixBits) {
  /**
   * Those that RDMA could use. Loopback has no RDMA route, and a link-local address means nothing
   * to a peer.
   */
  public static List<LocalAddress> all() throws IOException {
    List<LocalAddress> found = new ArrayList<>();
    for (NetworkInterface link : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      for (InterfaceAddress each : link.getInterfaceAddresses()) {
        // Without the scope, which Java adds to every IPv6 address of an interface.
        InetAddress address = InetAddress.getByAddress(each.getAddress().getAddress());
        if (!address.isLoopbackAddress() && !isIpv6LinkLocal(address)) {
          found.add(new LocalAddress(link.getName(), address, each.getNetworkPrefixLength()));
        }
      }
    }
    return found;
  }

  static boolean isIpv6LinkLocal(InetAddress address) {
    return address instanceof java.net.Inet6Address && address.isLinkLocalAddress();
  }

  Subnet subnet() {
    return new Subnet(address, prefixBits);
  }

  @Override
  public String toString() {
    return address.getHostAddress();
  }
}
