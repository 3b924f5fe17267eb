package io.faro.shuffle.replica;

/** How a try at a copy has ended. */
enum CopyOutcome {
  STORED,
  /** The holder's disk is full or broken. */
  NO_ROOM,
  /** The output did not arrive whole. */
  FAILED
}
