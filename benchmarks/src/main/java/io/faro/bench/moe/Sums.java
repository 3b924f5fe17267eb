package io.faro.bench.moe;

import io.faro.moe.ring.FloatOperation;
import io.faro.moe.ring.Reply;
import io.faro.moe.ring.Request;
import java.io.IOException;

/**
 * Numbered additions of 64 bytes of operands. Each sum spells its number, so a reply that is lost,
 * repeated or invented shows.
 */
final class Sums {
  static final int FLOATS = 8;
  private static final int HALF_BITS = 16;

  final float[] a = {0, 0, 1, 2, 3, 4, 5, 6};
  final float[] b = {7, 8, 9, 10, 11, 12, 13, 14};
  private final Request request = new Request();

  void prepare(long number) {
    a[0] = low(number);
    a[1] = high(number);
  }

  private static float low(long number) {
    return (float) (number & ((1 << HALF_BITS) - 1));
  }

  private static float high(long number) {
    return (float) (number >> HALF_BITS);
  }

  Request request(long number) {
    prepare(number);
    return request.inline(FloatOperation.ADD, a, b);
  }

  void check(long number, int index, float got) throws IOException {
    if (got != b[index] + (index == 0 ? low(number) : index == 1 ? high(number) : a[index])) {
      throw new IOException("Reply " + number + " has " + got + " at " + index);
    }
  }

  void check(long number, Reply reply) throws IOException {
    if (!reply.isDone() || reply.deviceClockNanos() == 0) {
      throw new IOException("Reply " + number + " is a refusal, or lacks the device's clock");
    }
    for (int i = 0; i < FLOATS; i++) {
      check(number, i, reply.result(i));
    }
  }
}
