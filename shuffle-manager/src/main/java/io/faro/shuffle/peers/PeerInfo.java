package io.faro.shuffle.peers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What an executor tells the others through the driver.
 *
 * @param host equal for processes under one running kernel, whatever their host names are
 * @param bufferBytes the most that it can pack for one WRITE
 * @param addresses by the name of the transport
 */
public record PeerInfo(
    String executorId,
    String host,
    int bufferBytes,
    List<String> localDirs,
    Map<String, String> addresses) {
  private static final String THIS_HOST = readBootId();

  public static String thisHost() {
    return THIS_HOST;
  }

  private static String readBootId() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).trim();
    } catch (IOException e) {
      // Folder names are unique, so seeing a peer's folders is then the only test.
      return "unknown";
    }
  }

  /** Plain strings, since Spark's RPC cannot load classes from a user's jar. */
  String[] toStrings() {
    List<String> strings =
        new ArrayList<>(
            List.of(
                executorId,
                host,
                Integer.toString(bufferBytes),
                Integer.toString(localDirs.size())));
    strings.addAll(localDirs);
    addresses.forEach((name, address) -> strings.addAll(List.of(name, address)));
    return strings.toArray(String[]::new);
  }

  static PeerInfo fromStrings(String[] strings) {
    int dirsEnd = 4 + Integer.parseInt(strings[3]);
    Map<String, String> addresses = new HashMap<>();
    for (int i = dirsEnd; i < strings.length; i += 2) {
      addresses.put(strings[i], strings[i + 1]);
    }
    return new PeerInfo(
        strings[0],
        strings[1],
        Integer.parseInt(strings[2]),
        List.of(Arrays.copyOfRange(strings, 4, dirsEnd)),
        addresses);
  }
}
