package io.faro.soak.shuffle.job;

/** Where the executors are, and the path that Faro takes to a block of another executor. */
public enum BlockRoute {
  LOCAL,
  MAPPED_PEERS,
  READ_AND_WRITE,
  TCP_FALLBACK;

  public int executors() {
    return this == LOCAL ? 1 : 2;
  }

  public boolean isMapped() {
    return this == LOCAL || this == MAPPED_PEERS;
  }
}
