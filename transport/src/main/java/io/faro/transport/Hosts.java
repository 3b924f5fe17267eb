package io.faro.transport;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Tells hosts apart. All processes under one running kernel are on one host, whatever their host
 * names are.
 */
public final class Hosts {
  private static final String THIS_HOST = readBootId();

  private Hosts() {}

  public static String thisHost() {
    return THIS_HOST;
  }

  public static boolean isThisHost(String host) {
    return THIS_HOST.equals(host);
  }

  private static String readBootId() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
    } catch (IOException e) {
      // Folder names are unique, so seeing a peer's folders is then the only test.
      return "unknown";
    }
  }
}
