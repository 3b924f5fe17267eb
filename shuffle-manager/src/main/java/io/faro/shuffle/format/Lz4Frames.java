package io.faro.shuffle.format;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;

/**
 * The frames of Spark's LZ4 codec. A header has the magic "LZ4Block", a byte for the method and the
 * size class, and three little-endian ints: the stored length, the original length, and the low 28
 * bits of the original's XXH32. An empty frame ends a stream, and streams may follow each other.
 */
public final class Lz4Frames {
  public static final int HEADER_BYTES = 21;
  private static final long MAGIC = 0x6B636F6C42345A4CL;
  private static final int TOKEN_AT = 8;
  private static final int STORED_LENGTH_AT = 9;
  private static final int ORIGINAL_LENGTH_AT = 13;
  private static final int HASH_AT = 17;
  private static final int RAW = 0x10;
  private static final int COMPRESSED = 0x20;
  private static final int SMALLEST_CLASS_BITS = 10;
  private static final int HASH_SEED = 0x9747b28c;

  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  static final LZ4Compressor COMPRESSOR = LZ4Factory.fastestInstance().fastCompressor();
  private static final LZ4SafeDecompressor DECOMPRESSOR =
      LZ4Factory.fastestInstance().safeDecompressor();
  private static final XXHash32 HASH = XXHashFactory.fastestInstance().hash32();

  private Lz4Frames() {}

  /** The room that encoding needs. */
  public static int maxFrameBytes(int length) {
    return HEADER_BYTES + COMPRESSOR.maxCompressedLength(length);
  }

  /** Writes the frame that ends a stream, and returns its size. */
  public static int encodeEnd(byte[] target, int at) {
    return seal(target, 0, 0, 0, target, at);
  }

  /**
   * Completes a frame whose compressed block of {@code blockBytes} is in place, and returns its
   * size. A block that is no smaller than the original is replaced by that.
   */
  static int seal(byte[] source, int from, int length, int blockBytes, byte[] target, int at) {
    int stored = blockBytes;
    boolean raw = stored >= length;
    if (raw) {
      stored = length;
      System.arraycopy(source, from, target, at + HEADER_BYTES, length);
    }
    int sizeClass =
        Math.max(
            0, 32 - Integer.numberOfLeadingZeros(Math.max(1, length) - 1) - SMALLEST_CLASS_BITS);
    LONGS.set(target, at, MAGIC);
    target[at + TOKEN_AT] = (byte) ((raw ? RAW : COMPRESSED) | sizeClass);
    INTS.set(target, at + STORED_LENGTH_AT, stored);
    INTS.set(target, at + ORIGINAL_LENGTH_AT, length);
    INTS.set(target, at + HASH_AT, length == 0 ? 0 : hash(source, from, length));
    return HEADER_BYTES + stored;
  }

  /** Checks the header at {@code at}, and returns the size of its whole frame. */
  public static int frameBytes(byte[] source, int at) throws IOException {
    int method = source[at + TOKEN_AT] & 0xF0;
    int stored = (int) INTS.get(source, at + STORED_LENGTH_AT);
    int original = originalBytes(source, at);
    boolean valid =
        (long) LONGS.get(source, at) == MAGIC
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

  public static int originalBytes(byte[] source, int at) {
    return (int) INTS.get(source, at + ORIGINAL_LENGTH_AT);
  }

  /** Decodes and verifies a whole frame that {@link #frameBytes} has accepted. */
  public static void decode(byte[] source, int at, byte[] target, int to) throws IOException {
    int stored = (int) INTS.get(source, at + STORED_LENGTH_AT);
    int original = originalBytes(source, at);
    try {
      if (stored == original) {
        System.arraycopy(source, at + HEADER_BYTES, target, to, original);
      } else if (DECOMPRESSOR.decompress(source, at + HEADER_BYTES, stored, target, to, original)
          != original) {
        throw new IOException("An LZ4 frame is shorter than its header says");
      }
    } catch (LZ4Exception e) {
      throw new IOException("An LZ4 frame is damaged", e);
    }
    if (hash(target, to, original) != (int) INTS.get(source, at + HASH_AT)) {
      throw new IOException("An LZ4 frame has a wrong hash");
    }
  }

  private static int hash(byte[] bytes, int from, int length) {
    return HASH.hash(bytes, from, length, HASH_SEED) & 0x0FFFFFFF;
  }
}
