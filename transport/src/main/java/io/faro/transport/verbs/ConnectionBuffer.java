package io.faro.transport.verbs;

import io.faro.transport.Connection;

/**
 * The layout of the small region that each connection has for itself. A message starts with the
 * credits that it returns.
 */
final class ConnectionBuffer {
  static final int BYTES = 32 << 10;
  static final int HEADER_BYTES = Integer.BYTES;
  static final int SLOT_BYTES = Connection.MAX_FRAME_BYTES + 64;
  static final int SEND_SLOTS = MessageCredits.RECEIVES - 1;

  private static final int HEADERS_AT = (MessageCredits.RECEIVES + SEND_SLOTS) * SLOT_BYTES;

  /** Where READs of the peer's {@link DeviceKeys} land. */
  static final int KEYS_AT = HEADERS_AT + 64;

  /** Where a READ lands whose bytes do not matter. */
  static final int UNUSED_AT = KEYS_AT + WorkChains.LONGEST * DeviceKeys.ENTRY_BYTES;

  private ConnectionBuffer() {}

  static int receiveSlot(int slot) {
    return slot * SLOT_BYTES;
  }

  static int sendSlot(int slot) {
    return (MessageCredits.RECEIVES + slot) * SLOT_BYTES;
  }

  /** Each number of credits has a place of its own, which so is never changed under the card. */
  static int bareHeader(int credits) {
    return HEADERS_AT + credits * HEADER_BYTES;
  }
}
