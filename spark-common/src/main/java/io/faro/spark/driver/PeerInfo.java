package io.faro.spark.driver;

import io.faro.transport.PeerAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * What an executor tells the others through the driver.
 *
 * @param bufferBytes the most that it can pack for one WRITE
 */
public record PeerInfo(
    String executorId, int bufferBytes, List<String> localDirs, PeerAddress address) {
  /** Sorts executor ids, which are mostly numbers, as people expect. */
  public static final Comparator<String> ID_ORDER =
      Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder());

  /** Plain strings, since Spark's RPC cannot load classes from a user's jar. */
  String[] toStrings() {
    List<String> strings =
        new ArrayList<>(
            List.of(executorId, Integer.toString(bufferBytes), Integer.toString(localDirs.size())));
    strings.addAll(localDirs);
    strings.addAll(address.toStrings());
    return strings.toArray(String[]::new);
  }

  static PeerInfo fromStrings(String[] strings) {
    List<String> all = List.of(strings);
    int dirsEnd = 3 + Integer.parseInt(strings[2]);
    return new PeerInfo(
        strings[0],
        Integer.parseInt(strings[1]),
        all.subList(3, dirsEnd),
        PeerAddress.fromStrings(all.subList(dirsEnd, all.size())));
  }
}
