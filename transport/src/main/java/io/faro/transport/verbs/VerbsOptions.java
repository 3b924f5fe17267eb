package io.faro.transport.verbs;

/**
 * How the RDMA transport chooses and uses its devices.
 *
 * @param network interfaces, devices and subnets, with commas between them; empty for any
 * @param preferredHost the address to list first among equals
 * @param port the rdma_cm port, or 0 for any free one
 * @param trafficClass the RoCE traffic class, 0 to 255, or -1 for the system's
 * @param completionThreads how many completion queues a device has, each with its thread
 * @param ackTimeoutMs about how long a card waits before it sends a packet again
 * @param awaitsPorts whether the transport opens although no port is usable yet
 */
public record VerbsOptions(
    String network,
    String preferredHost,
    int port,
    int trafficClass,
    int completionThreads,
    long ackTimeoutMs,
    boolean awaitsPorts) {
  public static final long DEFAULT_ACK_TIMEOUT_MS = 250;
  public static final VerbsOptions DEFAULTS = new VerbsOptions("", "", 0, -1, 1);

  /** For a transport that must have a port at once. */
  public VerbsOptions(
      String network, String preferredHost, int port, int trafficClass, int completionThreads) {
    this(
        network,
        preferredHost,
        port,
        trafficClass,
        completionThreads,
        DEFAULT_ACK_TIMEOUT_MS,
        false);
  }

  /** Refuses a value for {@code network} that no address could match. */
  public static void checkNetwork(String network) {
    NetworkFilter.parse(network);
  }

  /** On the wire, a time-out is 4.096 microseconds times a power of two. This rounds up. */
  int ackTimeoutExponent() {
    long units = (long) Math.ceil((double) ackTimeoutMs / 0.004096);
    return Math.min(31, Long.SIZE - Long.numberOfLeadingZeros(units - 1));
  }
}
