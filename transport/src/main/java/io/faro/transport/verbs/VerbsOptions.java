package io.faro.transport.verbs;

/**
 * How the RDMA transport chooses and uses its device.
 *
 * @param network an interface name or an IPv4 subnet such as 10.1.0.0/16; empty for any
 * @param preferredHost the address to try first, usually the one that the process is known by
 * @param port the rdma_cm port, or 0 for any free one
 * @param trafficClass the RoCE traffic class, 0 to 255, or -1 for the system's
 * @param completionThreads how many completion queues there are, each with its thread
 */
public record VerbsOptions(
    String network, String preferredHost, int port, int trafficClass, int completionThreads) {
  public static final VerbsOptions DEFAULTS = new VerbsOptions("", "", 0, -1, 1);

  /** Refuses a value for {@code network} that no address could match. */
  public static void checkNetwork(String network) {
    NetworkFilter.parse(network);
  }
}
