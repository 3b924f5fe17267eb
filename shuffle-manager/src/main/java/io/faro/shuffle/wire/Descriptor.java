package io.faro.shuffle.wire;

import io.faro.transport.RemoteRegion;

/** An owner's word on one map output. */
public sealed interface Descriptor {
  /** It can be read one-sidedly. {@code index} holds {@link IndexEntry}s. */
  record Registered(RemoteRegion index, RemoteRegion data) implements Descriptor {}

  /** It travels by WRITE. */
  enum Unregistered implements Descriptor {
    /** Too small, too large or unreadable: asking again will not help. */
    NEVER,
    /** The budget is full for now. */
    NO_ROOM
  }
}
