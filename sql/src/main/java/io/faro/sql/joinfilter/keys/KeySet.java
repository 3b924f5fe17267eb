package io.faro.sql.joinfilter.keys;

import java.util.function.LongConsumer;

/** An exact set of keys that remembers their range. Its owner decides whether it may grow. */
final class KeySet {
  static final int FIRST_SLOTS = 128;

  /** Zero marks a free slot, so the key zero has a flag of its own. */
  private final long[] slots;

  private boolean hasZero;
  private int size;
  private long least = Long.MAX_VALUE;
  private long greatest = Long.MIN_VALUE;

  KeySet(int slotCount) {
    slots = new long[slotCount];
  }

  /** Call it only while the table is not full. */
  void add(long key) {
    if (key == 0) {
      size += hasZero ? 0 : 1;
      hasZero = true;
    } else {
      int slot = BlockedBloomFilter.wordIndex(BlockedBloomFilter.hash(key), slots.length);
      while (slots[slot] != 0 && slots[slot] != key) {
        slot = (slot + 1) & (slots.length - 1);
      }
      size += slots[slot] == 0 ? 1 : 0;
      slots[slot] = key;
    }
    least = Math.min(least, key);
    greatest = Math.max(greatest, key);
  }

  boolean isFull() {
    return size >= slots.length / 2;
  }

  KeySet doubled() {
    KeySet larger = new KeySet(2 * slots.length);
    forEach(larger::add);
    return larger;
  }

  void forEach(LongConsumer action) {
    if (hasZero) {
      action.accept(0);
    }
    for (long key : slots) {
      if (key != 0) {
        action.accept(key);
      }
    }
  }

  int size() {
    return size;
  }

  int slotCount() {
    return slots.length;
  }

  long least() {
    return least;
  }

  long greatest() {
    return greatest;
  }
}
