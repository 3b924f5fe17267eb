package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.shuffle.format.ArrayInputStream;
import io.faro.spark.compat.SparkInternals;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Supplier;

/** Blocks through decryption and a codec. What those reject is a FetchFailed. */
final class CodecStream extends ArrayInputStream {
  private final BlockSource blocks;
  private final InputStream decoded;

  CodecStream(BlockSource blocks, Supplier<InputStream> decode) {
    this.blocks = blocks;
    try {
      decoded = decode.get();
    } catch (Exception e) { // Scala throws IOException without declaring it.
      throw e instanceof IOException ? blocks.fail(e) : SparkInternals.raise(e);
    }
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) {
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
