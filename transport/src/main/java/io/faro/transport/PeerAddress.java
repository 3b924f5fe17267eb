package io.faro.transport;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Where a process listens.
 *
 * @param host one of the {@link Hosts}
 * @param byTransport its address on each transport that it has opened, by that transport's name
 */
public record PeerAddress(String host, Map<String, String> byTransport) {
  /** The address of this process. */
  public static PeerAddress of(List<Transport> opened) {
    return new PeerAddress(
        Hosts.thisHost(),
        opened.stream().collect(Collectors.toMap(Transport::name, Transport::address)));
  }

  /** Those of this process's transports that can reach the peer, in their order. */
  public List<Transport> reachableBy(List<Transport> own) {
    return own.stream()
        .filter(
            transport ->
                byTransport.containsKey(transport.name()) && transport.reaches(host, on(transport)))
        .toList();
  }

  /** What to pass to {@link Transport#connect} of a transport that reaches the peer. */
  public String on(Transport transport) {
    return requireNonNull(byTransport.get(transport.name()));
  }

  /** The host, and then each transport's name and address. */
  public List<String> toStrings() {
    List<String> strings = new ArrayList<>(List.of(host));
    byTransport.forEach((name, address) -> strings.addAll(List.of(name, address)));
    return strings;
  }

  public static PeerAddress fromStrings(List<String> strings) {
    Map<String, String> byTransport = new HashMap<>();
    for (int i = 1; i < strings.size(); i += 2) {
      byTransport.put(strings.get(i), strings.get(i + 1));
    }
    return new PeerAddress(strings.get(0), byTransport);
  }
}
