package io.faro.shuffle.protocol;

import io.faro.transport.RemoteRegion;

/** An owner's word on one map output. */
public sealed interface OutputDescriptor {
  /**
   * It can be read one-sidedly. {@code index} holds {@link IndexEntry}s. On a sealed transport,
   * each region is one sealed text with the given number.
   */
  record Registered(RemoteRegion index, RemoteRegion data, long indexNumber, long dataNumber)
      implements OutputDescriptor {}

  /** It travels by WRITE. */
  enum Unregistered implements OutputDescriptor {
    /** Too small, too large or unreadable: asking again will not help. */
    NEVER,
    /** The budget is full for now. */
    NO_ROOM,
    /** It is waiting to be registered. */
    NOT_YET
  }
}
