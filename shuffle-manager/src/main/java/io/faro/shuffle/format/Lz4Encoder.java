package io.faro.shuffle.format;

import java.nio.ByteOrder;

/**
 * Makes {@link Lz4Frames} by the cheapest method that compresses about as well as LZ4 itself. It
 * tries the methods on one frame, and keeps the winner for the next few. One instance serves one
 * task.
 */
public final class Lz4Encoder {
  enum Method {
    RAW,
    STRIDED,
    SEARCHING
  }

  private static final int FRAMES_BETWEEN_TRIALS = 31;

  /** Below this, a frame says too little about the next. */
  private static final int MIN_TRIAL_BYTES = 1024;

  private static final boolean CAN_STRIDE = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;

  private final StridedLz4 strided = new StridedLz4();
  private Method method = Method.SEARCHING;
  private int framesToTrial;

  /** The share of a frame that the chosen method may leave before it is tried again. */
  private double tolerableShare;

  /**
   * Writes a frame of 1 byte to 64 KiB and returns its size. {@code recordBytes} is a guess at the
   * distance between its records; a wrong one does no harm.
   */
  public int encode(byte[] source, int from, int length, int recordBytes, byte[] target, int at) {
    int blockAt = at + Lz4Frames.HEADER_BYTES;
    int blockBytes;
    if (length >= MIN_TRIAL_BYTES && framesToTrial-- == 0) {
      blockBytes = trial(source, from, length, recordBytes, target, blockAt);
    } else if (method == Method.STRIDED) {
      blockBytes = strided.compress(source, from, length, recordBytes, target, blockAt);
      if (length >= MIN_TRIAL_BYTES && blockBytes > tolerableShare * length) {
        blockBytes = trial(source, from, length, recordBytes, target, blockAt);
      }
    } else {
      blockBytes = method == Method.RAW ? length : search(source, from, length, target, blockAt);
    }
    return Lz4Frames.seal(source, from, length, blockBytes, target, at);
  }

  /** Leaves the searching compressor's block in the target. */
  private int trial(byte[] source, int from, int length, int recordBytes, byte[] target, int at) {
    int stridedBytes =
        CAN_STRIDE
            ? strided.compress(source, from, length, recordBytes, target, at)
            : Integer.MAX_VALUE;
    int searchedBytes = search(source, from, length, target, at);
    tolerableShare = 1.125 * searchedBytes / length;
    method =
        searchedBytes > length - length / 16
            ? Method.RAW
            : stridedBytes <= tolerableShare * length ? Method.STRIDED : Method.SEARCHING;
    framesToTrial = FRAMES_BETWEEN_TRIALS;
    return searchedBytes;
  }

  private static int search(byte[] source, int from, int length, byte[] target, int at) {
    return Lz4Frames.COMPRESSOR.compress(
        source, from, length, target, at, Lz4Frames.COMPRESSOR.maxCompressedLength(length));
  }

  Method method() {
    return method;
  }
}
