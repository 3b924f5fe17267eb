package io.faro.transport.verbs;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The rkeys of a peer's regions, on the device at the other end of one connection. See {@link
 * KeyTable}. Not thread-safe.
 */
final class PeerKeys {
  private static final int MAX_REMEMBERED = 512;

  private final DeviceKeys.Location table;
  private final Map<Long, Integer> leastRecentFirst = new LinkedHashMap<>(16, 0.75f, true);

  PeerKeys(DeviceKeys.Location table) {
    this.table = table;
  }

  DeviceKeys.Location table() {
    return table;
  }

  boolean knows(long key) {
    return DeviceKeys.deviceOf(key) == table.device() || leastRecentFirst.get(key) != null;
  }

  /** Of a key that it {@link #knows}. */
  int rkeyOf(long key) {
    return DeviceKeys.deviceOf(key) == table.device()
        ? (int) key
        : requireNonNull(leastRecentFirst.get(key));
  }

  void learn(long key, int rkey) {
    leastRecentFirst.put(key, rkey);
    if (leastRecentFirst.size() > MAX_REMEMBERED) {
      leastRecentFirst.remove(leastRecentFirst.keySet().iterator().next());
    }
  }
}
