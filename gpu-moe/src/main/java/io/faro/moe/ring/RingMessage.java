package io.faro.moe.ring;

import java.nio.ByteBuffer;

/**
 * The content of a slot: 16 longs, of which the first is a stamp and the second a seal.
 *
 * <p>The stamp is the ring's random key plus the message's number, so neither an earlier lap nor
 * whatever the memory held before passes for a message. The seal is a hash of the stamp and the
 * rest, which shows whether all of the slot has crossed the bus.
 */
abstract class RingMessage {
  static final int BYTES = 128;
  static final int HEAD = 2;
  static final int BODY = 4;

  private static final int WORDS = BYTES / Long.BYTES;

  final long[] words = new long[WORDS];

  /** Each pair of words, shifted by the stamp, gives a 128-bit product, whose halves are folded. */
  private long seal(long stamp) {
    return fold(1, stamp)
        + fold(2, stamp)
        + fold(3, stamp)
        + fold(4, stamp)
        + fold(5, stamp)
        + fold(6, stamp)
        + fold(7, stamp);
  }

  private long fold(int pair, long stamp) {
    long a = words[2 * pair] + stamp + pair * 0x9E3779B97F4A7C15L;
    long b = words[2 * pair + 1] - stamp + pair * 0xD6E8FEB86659FD93L;
    return (a * b) ^ Math.multiplyHigh(a, b);
  }

  /**
   * The stamp goes last. All stores come together, because the reader's polls take the line away.
   */
  final void writeTo(ByteBuffer memory, int at, long stamp) {
    words[1] = seal(stamp);
    for (int i = WORDS - 1; i > 0; i--) {
      memory.putLong(at + i * Long.BYTES, words[i]);
    }
    Layout.release(memory, at, stamp);
  }

  /** Whether the slot holds all of the message with that stamp. If not, this has any content. */
  final boolean readFrom(ByteBuffer memory, int at, long stamp) {
    if (Layout.acquire(memory, at) != stamp) {
      return false;
    }
    for (int i = 1; i < WORDS; i++) {
      words[i] = memory.getLong(at + i * Long.BYTES);
    }
    return words[1] == seal(stamp);
  }

  static long pair(int low, int high) {
    return ((long) high << 32) | Integer.toUnsignedLong(low);
  }

  final float floatAt(int word, int index) {
    return Float.intBitsToFloat((int) (words[word + index / 2] >>> (index % 2 * 32)));
  }
}
