package io.faro.shuffle.files;

import io.faro.shuffle.conf.SparkSettings;
import io.faro.transport.Mappings;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * One map output's index and data, mapped. Whoever gets one from {@link MapOutputs} closes it, and
 * the last to close it unmaps it. Bytes leave only by copy: a fault in a Java accessor is an error
 * that can be caught, while one in a native codec would kill the JVM.
 */
public final class MapOutput implements AutoCloseable {
  private static final int WINDOW_BITS = 30;
  private static final long WINDOW_BYTES = 1L << WINDOW_BITS;

  /** Up to here, reading a file costs less than mapping it. */
  private static final int SMALL_FILE_BYTES = 2048;

  private static final ByteBuffer ABSENT = ByteBuffer.allocate(0);

  final int shuffleId;
  final long mapId;
  final List<String> dirs;

  /** Guarded by the cache's lock. */
  boolean recentlyUsed;

  private final OutputFiles files;
  private final SparkSettings spark;
  private final AtomicInteger users = new AtomicInteger(1);
  private final ByteBuffer index;
  private final ByteBuffer[] windows;
  private final long sizeBytes;
  private @Nullable ByteBuffer checksums;

  MapOutput(List<String> dirs, int shuffleId, long mapId, OutputFiles files, SparkSettings spark)
      throws IOException {
    this.dirs = dirs;
    this.shuffleId = shuffleId;
    this.mapId = mapId;
    this.files = files;
    this.spark = spark;
    sizeBytes = Files.size(files.data());
    index = loadWhole(files.index());
    windows = new ByteBuffer[(int) ((sizeBytes + WINDOW_BYTES - 1) >>> WINDOW_BITS)];
    Arrays.fill(windows, ABSENT);
    try {
      if (index.capacity() % 8 != 0 || partitions() < 1 || offset(partitions()) != sizeBytes) {
        throw new IOException(
            files.data() + " has " + sizeBytes + " bytes, which its index does not match");
      }
      for (int i = 0; i < windows.length; i++) {
        long start = i * WINDOW_BYTES;
        windows[i] =
            sizeBytes <= SMALL_FILE_BYTES
                ? loadWhole(files.data())
                : Mappings.map(
                    files.data(), start, (int) Math.min(WINDOW_BYTES, sizeBytes - start), false);
      }
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  private static ByteBuffer loadWhole(Path file) throws IOException {
    int size = Mappings.mappableSize(file);
    if (size > SMALL_FILE_BYTES) {
      return Mappings.map(file, 0, size, false);
    }
    try (InputStream in = new FileInputStream(file.toFile())) {
      byte[] bytes = new byte[size];
      new DataInputStream(in).readFully(bytes);
      return ByteBuffer.wrap(bytes);
    }
  }

  public Path dataFile() {
    return files.data();
  }

  public long sizeBytes() {
    return sizeBytes;
  }

  public int partitions() {
    return index.capacity() / 8 - 1;
  }

  /** Where a partition starts; for {@code partitions()}, where the data ends. */
  public long offset(int partition) throws IOException {
    try {
      long offset = partition < 0 || partition > partitions() ? -1 : index.getLong(8 * partition);
      if (offset < 0 || offset > sizeBytes) {
        throw new IOException(files.index() + " has no valid entry for partition " + partition);
      }
      return offset;
    } catch (InternalError e) {
      throw shrank(e);
    }
  }

  /** Fills {@code target} from {@code at} on with {@code length} bytes of data. */
  public void copy(long offset, ByteBuffer target, int at, int length) throws IOException {
    if (offset < 0 || length < 0 || offset > sizeBytes - length) {
      throw new IOException(files.data() + " has no " + length + " bytes at " + offset);
    }
    try {
      for (int done = 0; done < length; ) {
        ByteBuffer window = windows[(int) ((offset + done) >>> WINDOW_BITS)];
        int from = (int) ((offset + done) & (WINDOW_BYTES - 1));
        int count = Math.min(length - done, window.capacity() - from);
        target.put(at + done, window, from, count);
        done += count;
      }
    } catch (InternalError e) {
      throw shrank(e);
    }
  }

  /** A partition's checksum: the stored one if it can be trusted, or else computed now. */
  public int checksum(int partition) throws IOException {
    ByteBuffer stored = storedChecksums();
    if (stored.capacity() == 8L * partitions()) {
      try {
        return (int) stored.getLong(8 * partition);
      } catch (InternalError e) {
        throw shrank(e);
      }
    }
    Checksum sum = spark.newChecksum();
    long start = offset(partition);
    long end = offset(partition + 1);
    ByteBuffer chunk = ByteBuffer.allocate((int) Math.max(0, Math.min(end - start, 32 << 10)));
    for (long at = start; at < end; at += chunk.capacity()) {
      int count = (int) Math.min(chunk.capacity(), end - at);
      copy(at, chunk, 0, count);
      sum.update(chunk.array(), 0, count);
    }
    return (int) sum.getValue();
  }

  private synchronized ByteBuffer storedChecksums() throws IOException {
    if (checksums == null) {
      Path file = files.checksums().get();
      checksums =
          spark.checksumFilesHold() && file.toFile().length() > 0 ? loadWhole(file) : ABSENT;
    }
    return checksums;
  }

  private IOException shrank(InternalError fault) {
    return new IOException(
        "The files of " + files.data() + " shrank while they were mapped", fault);
  }

  /** Only while the caller holds a reference already. */
  MapOutput retain() {
    users.incrementAndGet();
    return this;
  }

  @Override
  public void close() {
    if (users.decrementAndGet() == 0) {
      Mappings.free(index);
      Arrays.stream(windows).forEach(Mappings::free);
      synchronized (this) {
        Mappings.free(checksums == null ? ABSENT : checksums);
      }
    }
  }
}
