package io.faro.moe.ring;

import java.io.IOException;
import java.util.SplittableRandom;

/**
 * Proves that the device answers: by arithmetic on fresh random operands, and a lap of all blocks.
 */
public final class SelfTest {
  private SelfTest() {}

  /** Leaves the ring active, and returns the last reply. */
  public static Reply run(Ring ring) throws IOException {
    SplittableRandom random = new SplittableRandom();
    Request request = new Request();
    float[] a = new float[Request.MAX_INLINE_FLOATS];
    float[] b = new float[a.length];
    ring.activate();
    for (FloatOperation arithmetic : FloatOperation.values()) {
      for (int i = 0; i < a.length; i++) {
        a[i] = random.nextFloat(1, 1000);
        b[i] = random.nextFloat(1, 1000);
      }
      Reply reply = ring.call(request.inline(arithmetic, a, b));
      for (int i = 0; i < a.length; i++) {
        if (!reply.isDone() || reply.result(i) != arithmetic.expected(a[i], b[i])) {
          throw new IOException(
              "The resident kernel gave %s for %s of %s and %s"
                  .formatted(reply.result(i), arithmetic, a[i], b[i]));
        }
      }
    }
    Reply reply = ring.call(request.relay(1, 1));
    if (reply.goodLaps() != 1) {
      throw new IOException("The resident kernel's blocks do not reach each other");
    }
    return reply;
  }
}
