package io.faro.shuffle.peers;

import java.util.List;

/** Says where executors are. */
public interface Directory {
  /** Those of the executors that are known. It may block. */
  List<PeerInfo> lookUp(List<String> executorIds);
}
