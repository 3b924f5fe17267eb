package io.faro.transport.verbs;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Selects local addresses by interface, by RDMA device or by subnet. An empty one selects all. */
record NetworkFilter(Set<String> names, List<Subnet> subnets) {
  private static final Pattern NAME = Pattern.compile("[A-Za-z][\\w.@-]*(:\\w+)?");

  static NetworkFilter parse(String text) {
    NetworkFilter filter = new NetworkFilter(new HashSet<>(), new ArrayList<>());
    for (String item :
        Stream.of(text.split(",", -1))
            .map(String::strip)
            .filter(item -> !item.isEmpty())
            .toList()) {
      if (NAME.matcher(item).matches()) {
        filter.names.add(item);
      } else {
        filter.subnets.add(
            Subnet.parse(item)
                .filter(subnet -> !LocalAddress.isIpv6LinkLocal(subnet.address()))
                .orElseThrow(
                    () ->
                        new IllegalArgumentException(
                            "not a list of interfaces, RDMA devices and subnets that are not link-local")));
      }
    }
    return filter;
  }

  /** {@code device} is empty if the address is on none. */
  boolean matches(LocalAddress local, String device) {
    return (names.isEmpty() && subnets.isEmpty())
        || names.contains(local.interfaceName())
        || names.contains(device)
        || subnets.stream().anyMatch(subnet -> subnet.contains(local.address()));
  }
}
