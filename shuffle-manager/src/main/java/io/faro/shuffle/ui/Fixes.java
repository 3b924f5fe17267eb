package io.faro.shuffle.ui;

import io.faro.shuffle.metrics.Counter;

/** What a user can do about each reason for a fallback. */
final class Fixes {
  private Fixes() {}

  static String of(Counter reason) {
    return switch (reason) {
      case ENCRYPTED_NETWORK -> "Upgrade Faro, which seals RDMA traffic.";
      case UNKNOWN_PEER ->
          "This is normal for outputs that have moved off a decommissioned executor. Otherwise see why Faro did not start in the owner's log.";
      case NO_TRANSPORT -> "Run 'faro doctor --require verbs' on both hosts.";
      case COOLING_OFF, TRANSFER_FAILED ->
          "Unless an executor was lost, test the network with 'spark-submit faro.jar check'.";
      case TIMED_OUT ->
          "If executors pause for long, raise spark.faro.timeout. Otherwise test the network with 'spark-submit faro.jar check'.";
      case BAD_OUTPUT -> "Check the owner's disks, and whatever cleans up spark.local.dir.";
      case BAD_CHECKSUM -> "Check the owner's disks, and the error counters of the network cards.";
      case TOO_LARGE ->
          "Use more partitions, or raise spark.network.maxRemoteBlockSizeFetchToMem and spark.faro.pinned.max.";
      default -> throw new IllegalArgumentException(reason + " is no reason for a fallback");
    };
  }
}
