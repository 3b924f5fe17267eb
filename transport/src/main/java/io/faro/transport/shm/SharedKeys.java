package io.faro.transport.shm;

import io.faro.transport.Access;
import io.faro.transport.Mappings;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.BitSet;

/**
 * The shared table of a transport's live keys, which does for {@code shm} what a card's protection
 * table does for RDMA: peers check each key here without the owner's help.
 *
 * <p>A key is a slot number under a serial number, so it never returns. A slot holds the key, the
 * region's size and its access.
 */
final class SharedKeys implements AutoCloseable {
  private static final int SLOT_BITS = 20;
  private static final int SLOT_BYTES = 16;
  private static final int SIZE_OFFSET = 8;
  private static final int ACCESS_OFFSET = 12;
  private static final VarHandle KEYS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final ByteBuffer table;
  private final int slots;
  private final BitSet taken = new BitSet();
  private long serial;

  private SharedKeys(ByteBuffer table) {
    this.table = table;
    this.slots = table.capacity() / SLOT_BYTES;
  }

  static SharedKeys create(Path file, int slots) throws IOException {
    return new SharedKeys(
        SegmentFolder.allocate(file, Math.min(slots, 1 << SLOT_BITS) * SLOT_BYTES));
  }

  static SharedKeys ofPeer(Path file) throws IOException {
    return new SharedKeys(Mappings.map(file, 0, Mappings.mappableSize(file), false));
  }

  static int slotOf(long key) {
    return (int) key & ((1 << SLOT_BITS) - 1);
  }

  synchronized long grant(int sizeBytes, Access access) throws IOException {
    int slot = taken.nextClearBit(0);
    if (slot >= slots) {
      throw new IOException("All " + slots + " shm keys are in use");
    }
    taken.set(slot);
    long key = (++serial << SLOT_BITS) | slot;
    table.putInt(slot * SLOT_BYTES + SIZE_OFFSET, sizeBytes);
    table.putInt(slot * SLOT_BYTES + ACCESS_OFFSET, code(access));
    KEYS.setRelease(table, slot * SLOT_BYTES, key);
    return key;
  }

  synchronized void revoke(long key) {
    KEYS.setVolatile(table, slotOf(key) * SLOT_BYTES, 0L);
    taken.clear(slotOf(key));
  }

  boolean isLive(long key) {
    return key != 0
        && slotOf(key) < slots
        && (long) KEYS.getAcquire(table, slotOf(key) * SLOT_BYTES) == key;
  }

  /** The size of a live region that allows this access, or else -1. */
  int sizeIfAllowed(long key, Access access) {
    int at = slotOf(key) * SLOT_BYTES;
    return isLive(key) && table.getInt(at + ACCESS_OFFSET) == code(access)
        ? table.getInt(at + SIZE_OFFSET)
        : -1;
  }

  private static int code(Access access) {
    return switch (access) {
      case LOCAL -> 0;
      case REMOTE_READ -> 1;
      case REMOTE_WRITE -> 2;
    };
  }

  @Override
  public void close() {
    Mappings.free(table);
  }
}
