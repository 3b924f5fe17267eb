package io.faro.shuffle.write;

import io.faro.shuffle.format.FrameCompressor;
import io.faro.shuffle.format.Frames;
import io.faro.shuffle.format.SparksFrames;
import io.faro.spark.conf.SparkSettings;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Turns a partition's bytes into their stored form. One instance serves one task. */
final class FrameEncoder {
  private final @Nullable FrameCompressor compressor;
  private final @Nullable Function<OutputStream, OutputStream> otherCodec;
  private final int frameBytes;
  private final long[] savedBytes;

  FrameEncoder(
      SparkSettings spark,
      int partitions,
      int rowWords,
      Function<OutputStream, OutputStream> sparkCodec) {
    compressor =
        spark.compression() == SparkSettings.Compression.LZ4 ? new FrameCompressor(rowWords) : null;
    otherCodec = spark.compression() == SparkSettings.Compression.OTHER ? sparkCodec : null;
    frameBytes = Math.max(64, Math.min(Frames.MAX_BYTES, spark.lz4FrameBytes()));
    savedBytes = new long[partitions];
  }

  /** The most bytes that {@link #encode} takes at once. */
  int frameBytes() {
    return frameBytes;
  }

  int maxEncodedBytes() {
    return Frames.maxFrameBytes(frameBytes);
  }

  /**
   * Faro compresses here, while the bytes are in the cache. Other codecs wait for {@link #open}.
   */
  int encode(int partition, byte[] source, int from, int length, int head, byte[] target, int at) {
    if (compressor == null) {
      System.arraycopy(source, from, target, at, length);
      return length;
    }
    int size = compressor.compress(source, from, length, head, target, at);
    savedBytes[partition] += compressor.sparksBytes() - size;
    return size;
  }

  /**
   * About how long Spark would have made blocks of these lengths. Adaptive execution sizes its
   * tasks by that.
   */
  long[] sparksLengths(long[] lengths) {
    long[] sparks = new long[lengths.length];
    // Spark ends a block with an empty frame.
    Arrays.setAll(
        sparks,
        block ->
            lengths[block]
                + (savedBytes[block] > 0 ? savedBytes[block] + SparksFrames.HEADER_BYTES : 0));
    return sparks;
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
