package io.faro.shuffle.format;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;

/**
 * What Faro's writer stores where Spark would store LZ4: frames of 1 byte to 64 KiB, which can be
 * joined in any order.
 *
 * <p>A header has a byte for the kind, the original and the stored size less one as unsigned
 * shorts, and a CRC-32C of those and the stored bytes. Numbers are little-endian.
 */
public final class Frames {
  public static final int MAX_BYTES = 64 << 10;

  static final int HEADER_BYTES = 9;
  static final byte RAW = (byte) 0xF0;
  static final byte LZ4 = (byte) 0xF1;
  static final byte COLUMNS = (byte) 0xF2;

  static final VarHandle SHORTS =
      MethodHandles.byteArrayViewVarHandle(char[].class, ByteOrder.LITTLE_ENDIAN);
  static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  private static final int ORIGINAL_AT = 1;
  private static final int STORED_AT = 3;
  private static final int CRC_AT = 5;
  private static final LZ4Compressor COMPRESSOR = LZ4Factory.fastestInstance().fastCompressor();
  private static final LZ4SafeDecompressor DECOMPRESSOR =
      LZ4Factory.fastestInstance().safeDecompressor();

  private Frames() {}

  /** The room that encoding needs. */
  public static int maxFrameBytes(int length) {
    return HEADER_BYTES + maxBlockBytes(length);
  }

  static int maxBlockBytes(int length) {
    return COMPRESSOR.maxCompressedLength(length);
  }

  /** Puts the header before the stored bytes, and returns the frame's size. */
  static int finish(byte kind, int original, int stored, byte[] frame, int at) {
    frame[at] = kind;
    SHORTS.set(frame, at + ORIGINAL_AT, (char) (original - 1));
    SHORTS.set(frame, at + STORED_AT, (char) (stored - 1));
    INTS.set(frame, at + CRC_AT, crc(frame, at));
    return HEADER_BYTES + stored;
  }

  static int originalBytes(byte[] frame, int at) {
    return (char) SHORTS.get(frame, at + ORIGINAL_AT) + 1;
  }

  static int storedBytes(byte[] frame, int at) {
    return (char) SHORTS.get(frame, at + STORED_AT) + 1;
  }

  static void verify(byte[] frame, int at) throws IOException {
    if (crc(frame, at) != (int) INTS.get(frame, at + CRC_AT)) {
      throw new IOException("A frame has a wrong hash");
    }
  }

  private static int crc(byte[] frame, int at) {
    CRC32C crc = new CRC32C();
    crc.update(frame, at, CRC_AT);
    crc.update(frame, at + HEADER_BYTES, storedBytes(frame, at));
    return (int) crc.getValue();
  }

  /** Writes an LZ4 block, and returns its size. */
  static int compress(byte[] source, int from, int length, byte[] target, int at) {
    return COMPRESSOR.compress(source, from, length, target, at, maxBlockBytes(length));
  }

  static void decompress(byte[] source, int at, int size, byte[] target, int to, int length)
      throws IOException {
    try {
      if (DECOMPRESSOR.decompress(source, at, size, target, to, length) != length) {
        throw new IOException("An LZ4 block is shorter than its frame says");
      }
    } catch (LZ4Exception e) {
      throw new IOException("An LZ4 block is damaged", e);
    }
  }
}
