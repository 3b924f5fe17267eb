package io.faro.transport.verbs;

import io.faro.transport.Connection;
import java.io.IOException;

/** What a device allows, cut down to what Faro would use. */
record DeviceLimits(
    boolean portActive,
    int sendDepth,
    int maxCompletions,
    int maxRegions,
    int maxTransferBytes,
    int vectors) {
  /** Receives that a connection keeps posted, and messages that it has in flight. */
  static final int MESSAGE_SLOTS = 4;

  private static final int WANTED_SEND_DEPTH = 64;

  static DeviceLimits of(long[] reported) throws IOException {
    DeviceLimits limits =
        new DeviceLimits(
            reported[0] != 0,
            atMost(reported[1], WANTED_SEND_DEPTH),
            atMost(reported[2], Integer.MAX_VALUE),
            atMost(reported[3], Integer.MAX_VALUE),
            atMost(reported[4], 1 << 30),
            Math.max(1, atMost(reported[5], 1024)));
    if (limits.sendDepth < MESSAGE_SLOTS
        || limits.maxCompletions < 2 * limits.completionsPerConnection()
        || limits.maxRegions < 16
        || limits.maxTransferBytes < Connection.MAX_MESSAGE_BYTES) {
      throw new IOException("The device's limits are too low to work with: " + limits);
    }
    return limits;
  }

  /** Some drivers report "no limit" as a negative number. */
  private static int atMost(long reported, int most) {
    return reported < 0 ? most : (int) Math.min(reported, most);
  }

  /** The worst case: a failed connection flushes every request that it has posted. */
  int completionsPerConnection() {
    return sendDepth + MESSAGE_SLOTS;
  }
}
