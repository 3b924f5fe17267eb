package io.faro.spark.driver;

import java.util.List;

/** Says where executors are. */
public interface PeerDirectory {
  /** Those of the executors that are known. It may block. */
  List<PeerInfo> lookUp(List<String> executorIds);

  /** Whether an executor on another host has registered. */
  default boolean knowsOtherHosts() {
    return false;
  }
}
