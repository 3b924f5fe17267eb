package io.faro.transport.verbs;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What the kernel says of its RDMA devices. Which files exist depends on the driver, so a missing
 * one counts as empty. It loads no library.
 */
public record KernelDevices(Path folder) {
  public static final KernelDevices REAL = new KernelDevices(Path.of("/sys/class/infiniband"));
  public static final String EFA_IS_UNSUPPORTED =
      "AWS EFA, which Faro does not support, because it has no reliable connections";

  private static final String AMAZON = "0x1d0f";

  /**
   * Counters of packets that were lost, sent again or held back, under the names of the common
   * drivers.
   */
  private static final Pattern TROUBLE =
      Pattern.compile(
          "(?i).*(retr|timeout|seq_err|out_of_seq|duplicate|rnr|out_of_buffer|cnp|ecn|pause|xmit_wait|xmit_discards).*");

  public List<String> names() {
    return namesIn(folder);
  }

  public boolean isEfa(String device) {
    return text(folder.resolve(device + "/device/vendor")).equals(AMAZON);
  }

  /** The network interfaces of a device's card. */
  public List<String> interfacesOf(String device) {
    return namesIn(folder.resolve(device + "/device/net"));
  }

  /** Why no device could ever serve, if that is so. */
  public Optional<String> whyNone() {
    List<String> names = names();
    if (names.isEmpty()) {
      return Optional.of("this host has no RDMA device");
    }
    return names.stream().allMatch(this::isEfa)
        ? Optional.of("this host has only " + EFA_IS_UNSUPPORTED)
        : Optional.empty();
  }

  Port port(String device, int number) {
    Path port = folder.resolve(device + "/ports/" + number);
    Matcher rate = Pattern.compile("\\d+(\\.\\d+)?").matcher(text(port.resolve("rate")));
    return new Port(
        device,
        number,
        text(port.resolve("link_layer")).equals("InfiniBand"),
        rate.lookingAt() ? Double.parseDouble(rate.group()) : 0);
  }

  /**
   * The counters of all ports that rise on a lossy or congested fabric, by device, port and name.
   * They count for the whole host.
   */
  public Map<String, Long> troubleCounters() {
    Map<String, Long> counters = new TreeMap<>();
    for (String device : names()) {
      for (String port : namesIn(folder.resolve(device + "/ports"))) {
        for (String kind : List.of("hw_counters", "counters")) {
          Path files = folder.resolve(device + "/ports/" + port + "/" + kind);
          for (String name : namesIn(files)) {
            String value = TROUBLE.matcher(name).matches() ? text(files.resolve(name)) : "";
            if (value.matches("\\d{1,18}")) {
              counters.put(device + "/" + port + " " + name, Long.valueOf(value));
            }
          }
        }
      }
    }
    return counters;
  }

  private static List<String> namesIn(Path parent) {
    String[] names = parent.toFile().list();
    return names == null ? List.of() : Stream.of(names).sorted().toList();
  }

  private static String text(Path file) {
    try {
      return Files.readString(file, StandardCharsets.ISO_8859_1).strip();
    } catch (IOException e) {
      return "";
    }
  }
}
