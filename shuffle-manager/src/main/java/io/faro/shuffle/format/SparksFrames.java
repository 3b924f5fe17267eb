package io.faro.shuffle.format;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;

/**
 * Reads the frames of Spark's LZ4 codec. A header has the magic "LZ4Block", a byte for the method
 * and the size class, and three little-endian ints: the stored length, the original length, and the
 * low 28 bits of the original's XXH32. An empty frame ends a stream, and streams may follow each
 * other.
 */
public final class SparksFrames {
  public static final int HEADER_BYTES = 21;

  private static final byte[] MAGIC = "LZ4Block".getBytes(StandardCharsets.US_ASCII);
  private static final int TOKEN_AT = 8;
  private static final int STORED_LENGTH_AT = 9;
  private static final int ORIGINAL_LENGTH_AT = 13;
  private static final int HASH_AT = 17;
  private static final int RAW = 0x10;
  private static final int COMPRESSED = 0x20;
  private static final int SMALLEST_CLASS_BITS = 10;
  private static final int HASH_SEED = 0x9747b28c;
  private static final XXHash32 HASH = XXHashFactory.fastestInstance().hash32();

  private SparksFrames() {}

  static boolean startsWith(byte first) {
    return first == MAGIC[0];
  }

  /** Checks the header at {@code at}, and returns the size of its whole frame. */
  static int frameBytes(byte[] source, int at) throws IOException {
    int method = source[at + TOKEN_AT] & 0xF0;
    int stored = (int) Frames.INTS.get(source, at + STORED_LENGTH_AT);
    int original = originalBytes(source, at);
    boolean valid =
        Arrays.equals(source, at, at + MAGIC.length, MAGIC, 0, MAGIC.length)
            && original >= 0
            && original <= 1 << (SMALLEST_CLASS_BITS + (source[at + TOKEN_AT] & 0x0F))
            && (method == RAW
                ? stored == original
                : method == COMPRESSED && stored > 0 && stored < original);
    if (!valid) {
      throw new IOException("An LZ4 frame has a damaged header");
    }
    return HEADER_BYTES + stored;
  }

  static int originalBytes(byte[] source, int at) {
    return (int) Frames.INTS.get(source, at + ORIGINAL_LENGTH_AT);
  }

  /** Decodes and verifies a whole frame that {@link #frameBytes} has accepted. */
  static void decode(byte[] source, int at, byte[] target, int to) throws IOException {
    int stored = (int) Frames.INTS.get(source, at + STORED_LENGTH_AT);
    int original = originalBytes(source, at);
    if (stored == original) {
      System.arraycopy(source, at + HEADER_BYTES, target, to, original);
    } else {
      Frames.decompress(source, at + HEADER_BYTES, stored, target, to, original);
    }
    if ((HASH.hash(target, to, original, HASH_SEED) & 0x0FFFFFFF)
        != (int) Frames.INTS.get(source, at + HASH_AT)) {
      throw new IOException("An LZ4 frame has a wrong hash");
    }
  }
}
