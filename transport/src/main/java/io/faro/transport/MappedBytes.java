package io.faro.transport;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Reads from a mapped file that may have been cut short since it was mapped.
 *
 * <p>The JVM survives such a read, but it only ends the copy early, and throws an InternalError at
 * some later point. Spark takes that error as fatal. So each copy here checks that its last byte
 * has arrived, and if not, collects the error at once.
 */
public final class MappedBytes {
  private static final byte MARK = (byte) 0xA5;
  private static final int PROMPTS = 100;

  /** Keeps the compiler from dropping the allocation that prompts the error. */
  @SuppressWarnings("unused")
  private static volatile @Nullable Object prompt;

  private MappedBytes() {}

  /**
   * Returns false if some of the bytes are gone. What a cut leaves of its last page reads as zeros,
   * which this cannot notice.
   */
  public static boolean copy(ByteBuffer mapped, int from, ByteBuffer target, int at, int length) {
    if (length == 0) {
      return true;
    }
    int last = at + length - 1;
    try {
      target.put(last, MARK);
      target.put(at, mapped, from, length);
      if (target.get(last) != MARK) {
        return true;
      }
      target.put(last, (byte) 0);
      target.put(last, mapped, from + length - 1, 1);
      if (target.get(last) == MARK) {
        return true;
      }
      promptPendingError();
      return false;
    } catch (InternalError e) {
      return false;
    }
  }

  /** The JVM throws when the thread returns from its runtime, which makes arrays of arrays. */
  private static void promptPendingError() {
    for (int i = 1; i <= PROMPTS; i++) {
      prompt = new byte[i][0];
    }
  }
}
