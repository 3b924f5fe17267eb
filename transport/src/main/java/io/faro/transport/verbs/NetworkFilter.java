package io.faro.transport.verbs;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Selects local addresses by interface name or by IPv4 subnet. */
record NetworkFilter(String interfaceName, int subnet, int mask) {
  private static final Pattern SUBNET =
      Pattern.compile("(\\d{1,3})\\.(\\d{1,3})\\.(\\d{1,3})\\.(\\d{1,3})(?:/(\\d{1,2}))?");
  private static final Pattern NAME = Pattern.compile("|[A-Za-z][\\w.@-]*(:\\w+)?");

  static NetworkFilter parse(String text) {
    if (NAME.matcher(text).matches()) {
      return new NetworkFilter(text, 0, 0);
    }
    Matcher parts = SUBNET.matcher(text);
    if (!parts.matches()) {
      throw invalid();
    }
    int subnet = 0;
    for (int i = 1; i <= 4; i++) {
      int octet = Integer.parseInt(parts.group(i));
      if (octet > 255) {
        throw invalid();
      }
      subnet = (subnet << 8) | octet;
    }
    int bits = parts.group(5) == null ? 32 : Integer.parseInt(parts.group(5));
    if (bits > 32) {
      throw invalid();
    }
    int mask = (int) (-1L << (32 - bits));
    return new NetworkFilter("", subnet & mask, mask);
  }

  private static IllegalArgumentException invalid() {
    return new IllegalArgumentException("not an interface name or an IPv4 subnet");
  }

  /** IPv6 never matches: DiSNI would silently bind 0.0.0.0 in its place. */
  boolean matches(String name, InetAddress address) {
    return address instanceof Inet4Address
        && (interfaceName.isEmpty() || interfaceName.equals(name))
        && (ByteBuffer.wrap(address.getAddress()).getInt() & mask) == subnet;
  }

  /** This host's matching addresses, {@code preferredHost} first. Loopback has no RDMA route. */
  List<InetAddress> candidates(String preferredHost) throws IOException {
    List<InetAddress> found = new ArrayList<>();
    for (NetworkInterface link : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      for (InetAddress address : Collections.list(link.getInetAddresses())) {
        if (!address.isLoopbackAddress() && matches(link.getName(), address)) {
          found.add(address.getHostAddress().equals(preferredHost) ? 0 : found.size(), address);
        }
      }
    }
    return found;
  }
}
