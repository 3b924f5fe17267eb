package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.shuffle.format.FrameStream;
import io.faro.spark.conf.SparkSettings;
import java.io.InputStream;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decrypts and decompresses the blocks of one source, one stream at a time. */
final class BlockCodec {
  private final @Nullable FrameStream frames;
  private final Function<InputStream, InputStream> sparksCodec;

  /** {@code sparksCodec} decrypts and decompresses as Spark does. */
  BlockCodec(SparkSettings spark, Function<InputStream, InputStream> sparksCodec) {
    frames =
        !spark.encrypted() && spark.compression() == SparkSettings.Compression.LZ4
            ? new FrameStream()
            : null;
    this.sparksCodec = sparksCodec;
  }

  InputStream decode(InputStream block) {
    return frames != null ? frames.open(block, () -> false) : sparksCodec.apply(block);
  }

  /** The current block, and those to which {@code nextBlock} moves on. */
  InputStream decode(BlockSource blocks, BooleanSupplier nextBlock) {
    return frames != null
        ? frames.open(new BlockStream(blocks, () -> false), nextBlock)
        : sparksCodec.apply(new BlockStream(blocks, nextBlock));
  }
}
