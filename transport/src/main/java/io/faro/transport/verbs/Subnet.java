package io.faro.transport.verbs;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.regex.Pattern;

/** The IPv4 or IPv6 addresses whose first {@code bits} are those of {@code address}. */
record Subnet(InetAddress address, int bits) {
  private static final Pattern IPV4 =
      Pattern.compile("((25[0-5]|2[0-4]\\d|[01]?\\d?\\d)\\.){3}(25[0-5]|2[0-4]\\d|[01]?\\d?\\d)");
  private static final Pattern IPV6 = Pattern.compile("[0-9a-fA-F.]*:[0-9a-fA-F:.]+");

  /** An address, with or without a prefix length. */
  static Optional<Subnet> parse(String text) {
    String[] parts = text.split("/", -1);
    if (parts.length > 2 || (parts.length == 2 && !parts[1].matches("\\d{1,3}"))) {
      return Optional.empty();
    }
    return literal(parts[0])
        .map(
            address ->
                new Subnet(
                    address, parts.length == 2 ? Integer.parseInt(parts[1]) : lengthOf(address)))
        .filter(subnet -> subnet.bits <= lengthOf(subnet.address));
  }

  /** It never asks a name server. */
  static Optional<InetAddress> literal(String text) {
    try {
      return IPV4.matcher(text).matches()
          ? Optional.of(InetAddress.getByName(text))
          : IPV6.matcher(text).matches()
              ? Optional.of(InetAddress.getByName("[" + text + "]"))
              : Optional.empty();
    } catch (UnknownHostException e) {
      return Optional.empty();
    }
  }

  private static int lengthOf(InetAddress address) {
    return Byte.SIZE * address.getAddress().length;
  }

  boolean hasFamilyOf(InetAddress other) {
    return lengthOf(other) == lengthOf(address);
  }

  boolean contains(InetAddress other) {
    return hasFamilyOf(other)
        && new BigInteger(1, other.getAddress())
                .xor(new BigInteger(1, address.getAddress()))
                .bitLength()
            <= lengthOf(address) - bits;
  }
}
