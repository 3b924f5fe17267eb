package io.faro.shuffle.files;

import io.faro.spark.conf.SparkSettings;
import io.faro.transport.Budget;
import io.faro.transport.WindowedFile;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * One map output's data, index and checksum files. Bytes leave only by copy, because a mapped file
 * that shrinks under a native codec would kill the JVM. Thread-safe.
 */
public final class MapOutput {
  private static final int CHUNK_BYTES = 32 << 10;
  private static final ThreadLocal<ByteBuffer> CHUNK =
      ThreadLocal.withInitial(() -> ByteBuffer.allocate(CHUNK_BYTES));

  final int shuffleId;
  final long mapId;
  final List<String> dirs;

  /** Guarded by the cache's lock. */
  boolean recentlyUsed;

  long lastUsedNanos;

  private final OutputFiles files;
  private final SparkSettings spark;
  private final Budget budget;
  private final WindowedFile data;
  private final WindowedFile index;
  private @Nullable WindowedFile checksums;
  private boolean closed;

  MapOutput(
      List<String> dirs,
      int shuffleId,
      long mapId,
      OutputFiles files,
      SparkSettings spark,
      Budget budget)
      throws IOException {
    this.dirs = dirs;
    this.shuffleId = shuffleId;
    this.mapId = mapId;
    this.files = files;
    this.spark = spark;
    this.budget = budget;
    data = new WindowedFile(files.data(), Files.size(files.data()), budget);
    index = new WindowedFile(files.index(), Files.size(files.index()), budget);
    if (index.sizeBytes() % Long.BYTES != 0
        || partitions() < 1
        || entries(index, partitions(), 1)[0] != sizeBytes()) {
      throw new DamagedOutputException(
          files.data() + " has " + sizeBytes() + " bytes, which its index does not match");
    }
  }

  public Path dataFile() {
    return files.data();
  }

  public long sizeBytes() {
    return data.sizeBytes();
  }

  public int partitions() {
    return (int) (index.sizeBytes() / Long.BYTES) - 1;
  }

  /** Where each of the partitions {@code first} to {@code end} starts, and where the last ends. */
  public long[] offsets(int first, int end) throws IOException {
    long[] offsets = risingOffsets(first, end);
    if (first > 0 && offsets[0] == 0 && offsets[end - first] > 0) {
      // An entry that was zeroed would add earlier partitions' frames, which no codec notices.
      long[] unused = risingOffsets(0, first);
      long[] earlier = storedChecksums(0, first);
      long ofNothing = spark.newChecksum().getValue();
      if (earlier != null && Arrays.stream(earlier).anyMatch(sum -> sum != ofNothing)) {
        verify(first, offsets);
      }
    }
    return offsets;
  }

  private long[] risingOffsets(int first, int end) throws IOException {
    if (first < 0 || end < first || end > partitions()) {
      throw noValidEntry(index, end);
    }
    long[] offsets = entries(index, first, end - first + 1);
    for (int i = 0; i < offsets.length; i++) {
      if (offsets[i] < (i == 0 ? 0 : offsets[i - 1]) || offsets[i] > sizeBytes()) {
        throw noValidEntry(index, first + i);
      }
    }
    return offsets;
  }

  private static long[] entries(WindowedFile file, int first, int count) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count * Long.BYTES);
    try {
      file.read((long) first * Long.BYTES, bytes, 0, bytes.capacity());
    } catch (EOFException e) {
      throw noValidEntry(file, first);
    }
    long[] entries = new long[count];
    for (int i = 0; i < count; i++) {
      entries[i] = bytes.getLong(i * Long.BYTES);
    }
    return entries;
  }

  private static DamagedOutputException noValidEntry(WindowedFile file, int partition) {
    return new DamagedOutputException(
        file.path() + " has no valid entry for partition " + partition);
  }

  /** Copies data, for one thread, through at most one descriptor. */
  public final class DataReader implements AutoCloseable {
    private final WindowedFile.Reader reader = data.new Reader();

    /** Fills {@code target} from {@code at} on with {@code length} bytes. */
    public void copy(long offset, ByteBuffer target, int at, int length) throws IOException {
      if (offset < 0 || length < 0 || offset > sizeBytes() - length) {
        throw new IOException(files.data() + " has no " + length + " bytes at " + offset);
      }
      try {
        reader.read(offset, target, at, length);
      } catch (EOFException e) {
        throw shrank();
      }
      // In a mapping, the page in which a file was cut reads on as zeros.
      if (!spark.codecFindsDamage() && length > 0 && target.get(at + length - 1) == 0) {
        File file = files.data().toFile();
        if (file.length() < sizeBytes() && file.exists()) {
          throw shrank();
        }
      }
    }

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }

  private IOException shrank() {
    return new DamagedOutputException(files.data() + " shrank while it was being read");
  }

  /** The checksums of the partitions with these offsets: the stored ones, or else computed now. */
  public long[] checksums(int first, long[] offsets) throws IOException {
    long[] stored = storedChecksums(first, offsets.length - 1);
    return stored != null ? stored : computeChecksums(offsets);
  }

  /**
   * Refuses the partitions with these offsets if one differs from its stored checksum. Returns
   * false if the output has no checksums.
   */
  public boolean verify(int first, long[] offsets) throws IOException {
    long[] stored = storedChecksums(first, offsets.length - 1);
    int wrong = stored == null ? -1 : Arrays.mismatch(stored, computeChecksums(offsets));
    if (wrong >= 0) {
      throw new DamagedOutputException(
          "Partition " + (first + wrong) + " of " + files.data() + " has a wrong checksum");
    }
    return stored != null;
  }

  /** The checksums of the bytes that are between these offsets now. */
  public long[] computeChecksums(long[] offsets) throws IOException {
    long[] sums = new long[offsets.length - 1];
    Checksum sum = spark.newChecksum();
    ByteBuffer chunk = CHUNK.get();
    try (DataReader reader = new DataReader()) {
      for (int i = 0; i < sums.length; i++) {
        sum.reset();
        for (long at = offsets[i]; at < offsets[i + 1]; at += CHUNK_BYTES) {
          int count = (int) Math.min(CHUNK_BYTES, offsets[i + 1] - at);
          reader.copy(at, chunk, 0, count);
          sum.update(chunk.slice(0, count));
        }
        sums[i] = sum.getValue();
      }
    }
    return sums;
  }

  private long @Nullable [] storedChecksums(int first, int count) throws IOException {
    WindowedFile file = checksumFile();
    return file.sizeBytes() == (long) Long.BYTES * partitions()
        ? entries(file, first, count)
        : null;
  }

  private synchronized WindowedFile checksumFile() {
    if (checksums == null) {
      Path file = files.checksums().get();
      checksums =
          new WindowedFile(file, spark.checksumsEnabled() ? file.toFile().length() : 0, budget);
      if (closed) {
        checksums.close();
      }
    }
    return checksums;
  }

  private List<WindowedFile> openFiles() {
    return checksums == null ? List.of(data, index) : List.of(data, index, checksums);
  }

  synchronized void unmapIfIdle() {
    openFiles().forEach(WindowedFile::unmapIfIdle);
  }

  /** Unmaps its windows. A task that still has this output can go on reading it. */
  synchronized void close() {
    closed = true;
    openFiles().forEach(WindowedFile::close);
  }
}
