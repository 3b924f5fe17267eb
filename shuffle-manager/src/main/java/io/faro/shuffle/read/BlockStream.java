package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.shuffle.format.ArrayInputStream;
import java.util.function.BooleanSupplier;

/** The current block as a stream. At its end, {@code nextBlock} may move on to another. */
final class BlockStream extends ArrayInputStream {
  private final BlockSource blocks;
  private final BooleanSupplier nextBlock;

  BlockStream(BlockSource blocks, BooleanSupplier nextBlock) {
    this.blocks = blocks;
    this.nextBlock = nextBlock;
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) {
    int count;
    do {
      count = blocks.read(target, offset, length);
    } while (count < 0 && nextBlock.getAsBoolean());
    return count;
  }
}
