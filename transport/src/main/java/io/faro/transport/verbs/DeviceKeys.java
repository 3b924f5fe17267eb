package io.faro.transport.verbs;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Lets one key name a region on all of a host's devices, each of which gives it an rkey of its own.
 *
 * <p>A key has the region's slot, the number of one device, and the rkey there. That is all that a
 * peer needs on a host with one device. Through any other device, it first READs the slot's entry
 * of that device's table, which has the key and the rkey that goes with it.
 */
final class DeviceKeys {
  static final int ENTRY_BYTES = 16;

  /** The number of no device. */
  static final int NO_DEVICE = 0;

  static final int MAX_DEVICE = 0xFFF;
  static final int MAX_SLOTS = 1 << 20;

  /** Where a device's table is. The two ends of a connection tell each other. */
  record Location(int device, long address, int rkey) {
    static final int WIRE_BYTES = 14;

    byte[] toBytes() {
      return ByteBuffer.allocate(WIRE_BYTES)
          .putShort((short) device)
          .putLong(address)
          .putInt(rkey)
          .array();
    }

    static Location readFrom(byte[] bytes, int offset) throws IOException {
      if (bytes.length < offset + WIRE_BYTES) {
        throw new IOException(
            "The peer has not said where its keys are; do all nodes have the same faro.jar?");
      }
      ByteBuffer in = ByteBuffer.wrap(bytes, offset, WIRE_BYTES);
      return new Location(in.getShort(), in.getLong(), in.getInt());
    }

    long addressOfEntry(long key) {
      return address + offsetOf(key);
    }
  }

  private DeviceKeys() {}

  static long key(int slot, int device, int rkey) {
    return ((long) slot << 44) | ((long) device << 32) | Integer.toUnsignedLong(rkey);
  }

  static int deviceOf(long key) {
    return (int) (key >>> 32) & MAX_DEVICE;
  }

  private static int offsetOf(long key) {
    return (int) (key >>> 44) * ENTRY_BYTES;
  }

  static void put(ByteBuffer table, long key, int rkey) {
    table.putInt(offsetOf(key) + Long.BYTES, rkey).putLong(offsetOf(key), key);
  }

  static void remove(ByteBuffer table, long key) {
    table.putLong(offsetOf(key), ~key);
  }

  /** The rkey in an entry that was read for this key. */
  static int rkeyIn(ByteBuffer entries, int at, long key) throws IOException {
    if (entries.getLong(at) != key) {
      throw new IOException("remote access error for key " + Long.toHexString(key));
    }
    return entries.getInt(at + Long.BYTES);
  }
}
