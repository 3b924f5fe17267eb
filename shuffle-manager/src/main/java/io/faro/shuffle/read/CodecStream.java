package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.spark.compat.SparkInternals;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Function;

/** Blocks through Spark's own decryption and codec. What those reject is a FetchFailed. */
final class CodecStream extends ArrayInputStream {
  private final BlockSource blocks;
  private final InputStream decoded;

  CodecStream(BlockSource blocks, boolean joined, Function<InputStream, InputStream> decode) {
    this.blocks = blocks;
    try {
      decoded = decode.apply(new BlockStream(blocks, joined));
    } catch (Exception e) { // Scala throws IOException without declaring it.
      throw e instanceof IOException ? blocks.fail(e) : SparkInternals.raise(e);
    }
  }

  @Override
  int readSome(byte[] target, int offset, int length) {
    try {
      return decoded.read(target, offset, length);
    } catch (IOException e) {
      throw blocks.fail(e);
    }
  }

  @Override
  public void close() throws IOException {
    decoded.close();
  }
}
