package io.faro.shuffle.files;

import io.faro.shuffle.conf.SparkSettings;
import io.faro.transport.MappedBytes;
import io.faro.transport.Mappings;
import java.io.DataInputStream;
import java.io.File;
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
 * the last to close it unmaps it. Bytes leave only by copy: {@link MappedBytes} survives a file
 * that shrinks, while a native codec would kill the JVM.
 */
public final class MapOutput implements AutoCloseable {
  private static final int WINDOW_BITS = 30;
  private static final long WINDOW_BYTES = 1L << WINDOW_BITS;

  /** Up to here, reading a file costs less than mapping it. */
  private static final int SMALL_FILE_BYTES = 2048;

  private static final int CHUNK_BYTES = 32 << 10;
  private static final ThreadLocal<ByteBuffer> CHUNK =
      ThreadLocal.withInitial(() -> ByteBuffer.allocate(CHUNK_BYTES));
  private static final ByteBuffer ABSENT = ByteBuffer.allocate(0);

  final int shuffleId;
  final long mapId;
  final List<String> dirs;

  /** Guarded by the cache's lock. */
  boolean recentlyUsed;

  long lastUsedNanos;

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
      if (index.capacity() % 8 != 0
          || partitions() < 1
          || MappedBytes.getLong(index, 8 * partitions()) != sizeBytes) {
        throw new DamagedOutputException(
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
    long size = Files.size(file);
    if (size > SMALL_FILE_BYTES) {
      return Mappings.map(file, 0, Mappings.mappableSize(file), false);
    }
    try (InputStream in = new FileInputStream(file.toFile())) {
      byte[] bytes = new byte[(int) size];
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
    long offset =
        partition < 0 || partition > partitions() ? -1 : MappedBytes.getLong(index, 8 * partition);
    if (offset < 0 || offset > sizeBytes) {
      throw new DamagedOutputException(
          files.index() + " has no valid entry for partition " + partition);
    }
    return offset;
  }

  /** Fills {@code target} from {@code at} on with {@code length} bytes of data. */
  public void copy(long offset, ByteBuffer target, int at, int length) throws IOException {
    if (offset < 0 || length < 0 || offset > sizeBytes - length) {
      throw new IOException(files.data() + " has no " + length + " bytes at " + offset);
    }
    for (int done = 0; done < length; ) {
      ByteBuffer window = windows[(int) ((offset + done) >>> WINDOW_BITS)];
      int from = (int) ((offset + done) & (WINDOW_BYTES - 1));
      int count = Math.min(length - done, window.capacity() - from);
      if (count <= 0 || !MappedBytes.copy(window, from, target, at + done, count)) {
        throw shrank();
      }
      done += count;
    }
    // The page in which a file was cut reads on as zeros.
    if (!spark.codecFindsDamage()
        && length > 0
        && target.get(at + length - 1) == 0
        && hasShrunk()) {
      throw shrank();
    }
  }

  /** A file that was only deleted keeps its bytes for as long as it is mapped. */
  private boolean hasShrunk() {
    File file = files.data().toFile();
    return windows[0].isDirect() && file.length() < sizeBytes && file.exists();
  }

  /** A partition's checksum: the stored one if it can be trusted, or else computed now. */
  public int checksum(int partition) throws IOException {
    long stored = storedChecksum(partition);
    return (int) (stored >= 0 ? stored : computeChecksum(partition));
  }

  /** Refuses a partition that differs from its stored checksum, if it has one. */
  public void verify(int partition) throws IOException {
    long stored = storedChecksum(partition);
    if (stored >= 0 && stored != computeChecksum(partition)) {
      throw new DamagedOutputException(
          "Partition " + partition + " of " + files.data() + " has a wrong checksum");
    }
  }

  private long storedChecksum(int partition) throws IOException {
    ByteBuffer stored = storedChecksums();
    return stored.capacity() == 8L * partitions() ? MappedBytes.getLong(stored, 8 * partition) : -1;
  }

  private long computeChecksum(int partition) throws IOException {
    Checksum sum = spark.newChecksum();
    ByteBuffer chunk = CHUNK.get();
    long end = offset(partition + 1);
    for (long at = offset(partition); at < end; at += CHUNK_BYTES) {
      int count = (int) Math.min(CHUNK_BYTES, end - at);
      copy(at, chunk, 0, count);
      sum.update(chunk.slice(0, count));
    }
    return sum.getValue();
  }

  private synchronized ByteBuffer storedChecksums() throws IOException {
    if (checksums == null) {
      Path file = files.checksums().get();
      checksums =
          spark.checksumFilesHold() && file.toFile().length() > 0 ? loadWhole(file) : ABSENT;
    }
    return checksums;
  }

  private IOException shrank() {
    return new DamagedOutputException(files.data() + " shrank while it was mapped");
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
