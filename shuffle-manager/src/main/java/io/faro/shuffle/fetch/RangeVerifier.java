package io.faro.shuffle.fetch;

import java.util.zip.Checksum;

/**
 * Checks a range's bytes against the checksum of each of its partitions, as they come. It runs on
 * the task's thread.
 */
final class RangeVerifier {
  private final Checksum sum;
  private int partition;
  private long leftOfPartition;

  RangeVerifier(Checksum sum) {
    this.sum = sum;
  }

  void startRange() {
    partition = -1;
    leftOfPartition = 0;
  }

  /** Returns false if a partition that ends within these bytes is wrong. */
  boolean accept(RangeIndex index, int position, byte[] bytes, int from, int to) {
    for (int at = from; at < to; ) {
      while (leftOfPartition == 0) {
        leftOfPartition = index.partitionBytes(position, ++partition);
        sum.reset();
      }
      int count = (int) Math.min(to - at, leftOfPartition);
      sum.update(bytes, at, count);
      at += count;
      leftOfPartition -= count;
      if (leftOfPartition == 0 && (int) sum.getValue() != index.checksum(position, partition)) {
        return false;
      }
    }
    return true;
  }
}
