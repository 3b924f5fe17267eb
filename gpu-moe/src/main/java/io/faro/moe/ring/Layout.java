package io.faro.moe.ring;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The mapped host memory of a ring, in longs at these offsets. Each line of 128 bytes has one
 * writer, and no atomic operation crosses the bus. {@code protocol.cuh} mirrors this.
 */
final class Layout {
  // The host writes these. An order is a rising number times four, plus a state.
  static final int ORDER = 0;
  static final int PULSE = 8;
  static final int KEY = 16;
  static final int SLOTS = 24;
  static final int IDLE_NANOS = 32;
  static final int HOST_NANOS = 40;
  static final int LAUNCH = 48;
  static final int JOB_COUNT = 56;

  // The kernel writes these, and the next launch goes on from them.
  static final int ACKNOWLEDGED = 128;
  static final int HEARTBEAT = 136;
  static final int SERVED = 144;
  static final int POLLS = 152;
  static final int EMPTY_POLLS = 160;
  static final int INVALID_SLOTS = 168;

  // The kernel's last words: the number of its launch, and then, for a debugger, why it ends.
  static final int ENDED = 256;

  static final int JOBS = 384;
  static final int MAX_JOBS = 8;

  /** The request ring starts here, and the response ring follows it. Neither is ever cleared. */
  static final int RINGS = 4096;

  static final int ACTIVE = 1;
  static final int PAUSED = 2;
  static final int STOPPED = 3;

  private static final VarHandle LONGS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private Layout() {}

  static int bytes(int slots) {
    return RINGS + 2 * slots * RingMessage.BYTES;
  }

  static int request(long number, int slots) {
    return RINGS + (int) (number & (slots - 1)) * RingMessage.BYTES;
  }

  static int reply(long number, int slots) {
    return request(number, slots) + slots * RingMessage.BYTES;
  }

  static long acquire(ByteBuffer memory, int at) {
    return (long) LONGS.getAcquire(memory, at);
  }

  static void release(ByteBuffer memory, int at, long value) {
    LONGS.setRelease(memory, at, value);
  }
}
