package io.faro.shuffle.write;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The spills of one map output, one after another in one file. So merging any number of them takes
 * one descriptor and one buffer. Encoded streams can be joined, so merging is only copying.
 */
final class OutputSpills {
  private static final int COPY_BYTES = 64 << 10;

  /** The partitions that are not empty in one spill, and how far the merge has come in it. */
  private static final class Spill {
    final int[] partitions;
    final long[] lengths;
    int next;
    long offset;

    Spill(long offset, long[] allLengths) {
      this.offset = offset;
      partitions = IntStream.range(0, allLengths.length).filter(i -> allLengths[i] > 0).toArray();
      lengths = Arrays.stream(allLengths).filter(length -> length > 0).toArray();
    }
  }

  private final File file;
  private final int partitions;
  private final List<Spill> spills = new ArrayList<>();

  OutputSpills(File file, int partitions) {
    this.file = file;
    this.partitions = partitions;
  }

  int count() {
    return spills.size();
  }

  /** Writes what one partition has to spill. */
  interface Drain {
    void to(int partition, OutputStream out) throws IOException;
  }

  /** Appends a spill, and returns its size. Only a complete spill is listed. */
  long add(Drain drain) throws IOException {
    long offset = file.length();
    try (PartitionedFile out = new PartitionedFile(file, partitions, null)) {
      for (int partition = 0; partition < partitions; partition++) {
        drain.to(partition, out.out);
        out.endPartition();
      }
      out.finish(false);
      spills.add(new Spill(offset, out.lengths()));
    }
    return file.length() - offset;
  }

  /** Reads the spills back. Each partition is copied once, in rising order. */
  final class Merge implements AutoCloseable {
    private final RandomAccessFile in = new RandomAccessFile(file, "r");
    private final byte[] chunk = new byte[COPY_BYTES];

    Merge() throws IOException {}

    void copy(int partition, OutputStream out) throws IOException {
      for (Spill spill : spills) {
        if (spill.next < spill.partitions.length && spill.partitions[spill.next] == partition) {
          long length = spill.lengths[spill.next++];
          in.seek(spill.offset);
          spill.offset += length;
          for (long left = length; left > 0; left -= chunk.length) {
            int count = (int) Math.min(left, chunk.length);
            in.readFully(chunk, 0, count);
            out.write(chunk, 0, count);
          }
        }
      }
    }

    @Override
    public void close() throws IOException {
      in.close();
    }
  }
}
