package io.faro.tools.check;

import io.faro.transport.verbs.KernelDevices;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** This host's counters of retransmissions and pauses, as far as its drivers have any. */
final class CardCounters {
  private static final Pattern PAUSES =
      Pattern.compile("(?m)^\\s*(\\S*(?:pause|pfc|xoff)\\S*): (\\d{1,18})$");

  private final Map<String, Long> atStart = read();

  /** Since this object was made. */
  Map<String, Long> rises() {
    Map<String, Long> rises = new TreeMap<>(read());
    rises.keySet().retainAll(atStart.keySet());
    rises.replaceAll((name, value) -> value - atStart.getOrDefault(name, 0L));
    return rises;
  }

  private static Map<String, Long> read() {
    KernelDevices devices = KernelDevices.REAL;
    Map<String, Long> counters = devices.troubleCounters();
    for (String device : devices.names()) {
      devices
          .interfacesOf(device)
          .forEach(link -> counters.putAll(pausesIn(link, statisticsOf(link))));
    }
    return counters;
  }

  static Map<String, Long> pausesIn(String link, String statistics) {
    return PAUSES
        .matcher(statistics)
        .results()
        .collect(
            Collectors.toMap(
                found -> link + " " + found.group(1),
                found -> Long.valueOf(found.group(2)),
                Long::sum));
  }

  /** Ethernet drivers show their pauses only to ethtool, which a host may lack. */
  private static String statisticsOf(String link) {
    try {
      Process ethtool = new ProcessBuilder("ethtool", "-S", link).redirectErrorStream(true).start();
      return new String(ethtool.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      return "";
    }
  }
}
