package io.faro.transport.verbs;

import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * One address at which a transport listens. A transport's address names all of them: commas part
 * those of one rank, and a semicolon starts the next rank.
 *
 * @param rank 0 for the host's best ports, 1 for the next best, and so on
 */
public record Endpoint(InetSocketAddress socket, int rank) {
  private static final Pattern FORM = Pattern.compile("(?:\\[(.*)]|([\\d.]+)):(\\d{1,5})");

  /** The endpoints must be in the order of their ranks, with none left out. */
  static String format(List<Endpoint> endpoints) {
    return endpoints.stream()
        .collect(
            Collectors.groupingBy(
                Endpoint::rank,
                TreeMap::new,
                Collectors.mapping(Endpoint::toString, Collectors.joining(","))))
        .values()
        .stream()
        .collect(Collectors.joining(";"));
  }

  public static List<Endpoint> parse(String address) throws IOException {
    List<Endpoint> endpoints = new ArrayList<>();
    String[] ranks = address.isEmpty() ? new String[0] : address.split(";", -1);
    for (int rank = 0; rank < ranks.length; rank++) {
      for (String text : ranks[rank].split(",", -1)) {
        Matcher parts = FORM.matcher(text);
        Optional<InetAddress> host =
            parts.matches()
                ? Subnet.literal(parts.group(parts.group(1) == null ? 2 : 1))
                : Optional.empty();
        if (host.isEmpty() || Integer.parseInt(parts.group(3)) > 65535) {
          throw new IOException("Not an IP address and port: " + text);
        }
        endpoints.add(
            new Endpoint(
                new InetSocketAddress(host.get(), Integer.parseInt(parts.group(3))), rank));
      }
    }
    return endpoints;
  }

  @Override
  public String toString() {
    String host = socket.getAddress().getHostAddress();
    return (socket.getAddress() instanceof Inet6Address ? "[" + host + "]" : host)
        + ":"
        + socket.getPort();
  }
}
