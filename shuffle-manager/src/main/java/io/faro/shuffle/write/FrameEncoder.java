package io.faro.shuffle.write;

import io.faro.shuffle.format.Lz4Encoder;
import io.faro.shuffle.format.Lz4Frames;
import io.faro.spark.conf.SparkSettings;
import java.io.OutputStream;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Turns a partition's bytes into their stored form. One instance serves one task. */
final class FrameEncoder {
  private static final int MAX_FRAME_BYTES = 64 << 10;

  private final @Nullable Lz4Encoder lz4;
  private final @Nullable Function<OutputStream, OutputStream> otherCodec;
  private final int frameBytes;

  FrameEncoder(SparkSettings spark, Function<OutputStream, OutputStream> sparkCodec) {
    lz4 = spark.compression() == SparkSettings.Compression.LZ4 ? new Lz4Encoder() : null;
    otherCodec = spark.compression() == SparkSettings.Compression.OTHER ? sparkCodec : null;
    frameBytes = Math.max(64, Math.min(MAX_FRAME_BYTES, spark.lz4FrameBytes()));
  }

  /** The most bytes that {@link #encode} takes at once. */
  int frameBytes() {
    return frameBytes;
  }

  int maxEncodedBytes() {
    return Lz4Frames.maxFrameBytes(frameBytes);
  }

  /** LZ4 compresses here, while the bytes are in the cache. Other codecs wait for {@link #open}. */
  int encode(byte[] source, int from, int length, int recordBytes, byte[] target, int at) {
    if (lz4 != null) {
      return lz4.encode(source, from, length, recordBytes, target, at);
    }
    System.arraycopy(source, from, target, at, length);
    return length;
  }

  /** Writes what must follow a partition's last frame, and returns its size. */
  int encodeEnd(byte[] target, int at) {
    return lz4 != null ? Lz4Frames.encodeEnd(target, at) : 0;
  }

  /** Whether encoded frames are stored as they are, so that a stream may be written in pieces. */
  boolean storesFrames() {
    return otherCodec == null;
  }

  /** The stream that takes one partition's encoded frames. The caller closes it. */
  OutputStream open(OutputStream file) {
    return otherCodec == null ? file : otherCodec.apply(file);
  }
}
