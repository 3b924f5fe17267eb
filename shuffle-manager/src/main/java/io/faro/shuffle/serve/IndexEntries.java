package io.faro.shuffle.serve;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.protocol.IndexEntry;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Turns part of an output's index and checksums into {@link IndexEntry}s. */
final class IndexEntries {
  private IndexEntries() {}

  /** The last entry only marks where the one before it ends, so it gets no checksum. */
  static void write(MapOutput output, long identity, long first, int count, ByteBuffer out, int at)
      throws IOException {
    if (first > output.partitions() + 1L - count) {
      throw new DamagedOutputException(
          output.dataFile() + " has only " + output.partitions() + " partitions");
    }
    long[] offsets = output.offsets((int) first, (int) first + count - 1);
    long[] checksums = output.checksums((int) first, offsets);
    for (int i = 0; i < count; i++) {
      int checksum = i == count - 1 ? 0 : (int) checksums[i];
      IndexEntry.write(
          out, at + i * IndexEntry.BYTES, identity, (int) first + i, offsets[i], checksum);
    }
  }
}
