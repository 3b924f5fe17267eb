package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;

/** The current block as a stream, or with {@code joined} all blocks from the current one on. */
final class BlockStream extends ArrayInputStream {
  private final BlockSource blocks;
  private final boolean joined;
  private boolean ended;

  BlockStream(BlockSource blocks, boolean joined) {
    this.blocks = blocks;
    this.joined = joined;
  }

  @Override
  int readSome(byte[] target, int offset, int length) {
    while (!ended) {
      int count = blocks.read(target, offset, length);
      if (count > 0) {
        return count;
      }
      ended = !joined || !blocks.next();
    }
    return -1;
  }
}
