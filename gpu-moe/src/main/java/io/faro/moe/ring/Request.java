package io.faro.moe.ring;

import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;

/**
 * A command for the kernel. Each method turns it into another, so one object serves any number of
 * messages. Its head is four ints: the operation, a job's number, a count and an option. Its body
 * is addresses on the device, or two operands.
 */
public final class Request extends RingMessage {
  public static final int MAX_INLINE_FLOATS = 12;
  public static final int MAX_RELAYED_AT_ONCE = 16;

  static final int SECOND_OPERAND = BODY + MAX_INLINE_FLOATS / 2;

  /** Element by element, on operands that travel in the slot. The results are in the reply. */
  public Request inline(FloatOperation arithmetic, float[] a, float[] b) {
    require(
        a.length == b.length && a.length <= MAX_INLINE_FLOATS,
        "Operands have one length, up to 12");
    pack(BODY, a);
    pack(SECOND_OPERAND, b);
    return head(OpCode.INLINE, 0, a.length, arithmetic.code);
  }

  private void pack(int word, float[] values) {
    for (int i = 0; i < values.length; i += 2) {
      words[word + i / 2] =
          pair(
              Float.floatToRawIntBits(values[i]),
              i + 1 < values.length ? Float.floatToRawIntBits(values[i + 1]) : 0);
    }
  }

  /** Element by element, on {@code count} floats at each address. */
  public Request referenced(FloatOperation arithmetic, long target, long a, long b, int count) {
    require(
        count >= 0 && (target | a | b) % Float.BYTES == 0,
        "Vectors start on a multiple of 4 bytes, and have 0 floats or more");
    words[BODY] = target;
    words[BODY + 1] = a;
    words[BODY + 2] = b;
    return head(OpCode.VECTOR, 0, count, arithmetic.code);
  }

  /** Either end may be pinned host memory. */
  public Request copy(long target, long source, int bytes) {
    require(
        bytes >= 0 && (target | source | bytes) % 4 == 0,
        "A copy starts and ends on multiples of 4 bytes");
    words[BODY] = target;
    words[BODY + 1] = source;
    return head(OpCode.COPY, 0, bytes, 0);
  }

  /** Passes messages from block to block round a circle, {@code atOnce} in each lap. */
  public Request relay(int laps, int atOnce) {
    require(
        laps >= 0 && atOnce >= 1 && atOnce <= MAX_RELAYED_AT_ONCE,
        "A relay has 0 laps or more, of 1 to 16 messages");
    return head(OpCode.RELAY, 0, laps, atOnce);
  }

  /**
   * What the launched kernel does, except that a lone rank's scatter includes its layout.
   *
   * @param known the number of a job that the ring was opened with. It gives all but the count,
   *     {@code normalise} and the first five addresses.
   */
  public Request run(KernelJob.Kernel kernel, int known, KernelJob job) {
    require(job.count <= Shape.MAX_SMALL_TOKENS, "The batch is too large for the resident kernel");
    words[BODY] = job.tokens;
    words[BODY + 1] = job.ids;
    words[BODY + 2] = job.weights;
    words[BODY + 3] = job.output;
    words[BODY + 4] = job.routes;
    return head(OpCode.of(kernel), known, job.count, job.normalise ? 1 : 0);
  }

  private Request head(int operation, int job, int count, int option) {
    words[HEAD] = pair(operation, job);
    words[HEAD + 1] = pair(count, option);
    return this;
  }

  private static void require(boolean condition, String rule) {
    if (!condition) {
      throw new IllegalArgumentException(rule);
    }
  }
}
