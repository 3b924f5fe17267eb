package io.faro.transport.verbs;

import java.io.IOException;

/** What a device allows, cut down to what Faro would use. */
record DeviceLimits(
    int sendDepth, int maxCompletions, int maxRegions, int maxTransferBytes, int vectors) {
  private static final int WANTED_SEND_DEPTH = 64;
  private static final int COMPLETION_BYTES = 64;

  /** For a device that reports none, as Azure's MANA does. */
  private static final int CAUTIOUS_TRANSFER_BYTES = 1 << 20;

  static DeviceLimits of(long[] reported) throws IOException {
    DeviceLimits limits =
        new DeviceLimits(
            atMost(reported[0], WANTED_SEND_DEPTH),
            atMost(reported[1], Integer.MAX_VALUE),
            atMost(reported[2], Integer.MAX_VALUE),
            reported[3] == 0 ? CAUTIOUS_TRANSFER_BYTES : atMost(reported[3], 1 << 30),
            Math.max(1, atMost(reported[4], 1024)));
    if (limits.sendDepth < MessageCredits.RECEIVES
        || limits.maxCompletions < 2 * limits.completionsPerConnection()
        || limits.maxRegions < 16
        || limits.maxTransferBytes < ConnectionBuffer.SLOT_BYTES) {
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
    return sendDepth + MessageCredits.RECEIVES;
  }

  /** What a card pins for a completion queue, whose entries it rounds up to a power of two. */
  long completionQueueBytes(int connections) {
    return 2
        * Long.highestOneBit((connections + 1L) * completionsPerConnection())
        * COMPLETION_BYTES;
  }

  /**
   * No more than the budget has room for, and so few that all devices' queues take about an eighth
   * of it.
   */
  int connectionsOfAQueue(long wanted, long budgetBytes, long devices, int queues) {
    long entries = Long.highestOneBit(budgetBytes / 8 / devices / queues / COMPLETION_BYTES);
    long fitting = (entries - 1) / completionsPerConnection() - 1;
    long possible = Math.max(2, Math.min(wanted, budgetBytes / ConnectionBuffer.BYTES / 2));
    return (int) Math.max(1, Math.min(fitting, (possible + queues - 1) / queues));
  }
}
