package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.protocol.IndexEntry;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Where the ranges of one remote owner lie in its files, and their checksums, as far as their index
 * entries have arrived. The ranges have an order of their own, and a position is a place in it. It
 * runs on the task's thread.
 */
final class RangeIndex {
  private final OwnerBlocks blocks;
  private final int[] order;
  private final int[] firstEntries;
  private final long[] offsets;
  private final int[] checksums;
  private int known;

  RangeIndex(OwnerBlocks blocks, int[] order) {
    this.blocks = blocks;
    this.order = order;
    firstEntries = new int[order.length + 1];
    for (int position = 0; position < order.length; position++) {
      firstEntries[position + 1] = firstEntries[position] + entries(position);
    }
    offsets = new long[firstEntries[order.length]];
    checksums = new int[offsets.length];
  }

  /** Checks and keeps the entries that a transfer has brought. */
  void add(Transfer transfer, Route route, ByteBuffer entries) throws IOException {
    long generation =
        route instanceof Route.Read read ? read.descriptors().generation() : IndexEntry.PACKED;
    int at = 0;
    for (int position = transfer.from(); position < transfer.to(); position++) {
      int range = order[position];
      long identity = IndexEntry.identity(blocks.shuffleId, blocks.mapIds[range], generation);
      for (int i = 0, entry = firstEntries[position];
          i < entries(position);
          i++, entry++, at += IndexEntry.BYTES) {
        offsets[entry] = IndexEntry.offset(entries, at);
        checksums[entry] = IndexEntry.checksum(entries, at);
        if (!IndexEntry.isStamped(entries, at, identity, blocks.startPartitions[range] + i)
            || offsets[entry] < (i == 0 ? 0 : offsets[entry - 1])) {
          throw new IOException(
              "An index entry of map " + blocks.mapIds[range] + " is stale or damaged");
        }
      }
      if (dataBytes(position) == 0) {
        throw new DamagedOutputException(
            "Map " + blocks.mapIds[range] + " has no bytes for a block that is not empty");
      }
    }
    known = transfer.to();
  }

  /** The entries of all positions below this have arrived. */
  int known() {
    return known;
  }

  int range(int position) {
    return order[position];
  }

  private int entries(int position) {
    return blocks.partitions(order[position]) + 1;
  }

  long indexBytes(int position) {
    return (long) entries(position) * IndexEntry.BYTES;
  }

  long dataBytes(int position) {
    return offsets[firstEntries[position + 1] - 1] - offsets[firstEntries[position]];
  }

  long dataEnd(int position) {
    return offsets[firstEntries[position + 1] - 1];
  }

  long partitionBytes(int position, int partition) {
    int entry = firstEntries[position] + partition;
    return offsets[entry + 1] - offsets[entry];
  }

  int checksum(int position, int partition) {
    return checksums[firstEntries[position] + partition];
  }

  /** Where a transfer's bytes of one range start, in the output's index region or in its data. */
  long spanOffset(Transfer transfer, int position) {
    if (transfer instanceof Transfer.Index) {
      return (long) blocks.startPartitions[order[position]] * IndexEntry.BYTES;
    }
    return offsets[firstEntries[position]]
        + (transfer instanceof Transfer.RangePart part ? part.skipBytes() : 0);
  }

  int spanBytes(Transfer transfer, int position) {
    if (transfer instanceof Transfer.Index) {
      return (int) indexBytes(position);
    }
    return transfer instanceof Transfer.RangePart
        ? transfer.lengthBytes()
        : (int) dataBytes(position);
  }
}
