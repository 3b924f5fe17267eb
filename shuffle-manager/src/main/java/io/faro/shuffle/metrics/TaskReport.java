package io.faro.shuffle.metrics;

/**
 * What an executor tells the driver when a task ends.
 *
 * @param shuffleId the one that the task has read, or {@link #NO_SHUFFLE}
 */
public record TaskReport(
    String executorId, int shuffleId, Counters counters, long pinnedBytes, long budgetBytes) {
  public static final int NO_SHUFFLE = -1;

  /** Java's own types, since Spark's RPC cannot load classes from a user's jar. */
  public Object[] toMessage() {
    return new Object[] {executorId, shuffleId, counters.toArray(), pinnedBytes, budgetBytes};
  }

  public static TaskReport fromMessage(Object[] message) {
    Counters counters = new Counters();
    counters.addAll((long[]) message[2]);
    return new TaskReport(
        (String) message[0], (Integer) message[1], counters, (Long) message[3], (Long) message[4]);
  }
}
