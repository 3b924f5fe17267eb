package io.faro.transport;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A file that many threads read in parts, without making it resident. Thread-safe.
 *
 * <p>Mapping the whole file would add every page that is touched to the process's RSS, and would
 * make the kernel read far around each part. So a part is read with a system call. Only where small
 * reads keep following each other is a window around them mapped, within the budget. The file holds
 * no descriptor between reads.
 */
public final class WindowedFile implements AutoCloseable {
  private static final int PAGE_BYTES = 4 << 10;
  private static final int WINDOW_BYTES = 32 << 10;
  private static final int SMALL_READ_BYTES = 4 << 10;
  private static final int MISSES_FOR_A_WINDOW = 3;

  /** The JDK keeps a direct buffer, for each thread, as large as its largest read to the heap. */
  private static final int MAX_READ_BYTES = 256 << 10;

  private final Path path;
  private final long sizeBytes;
  private final Budget budget;
  private @Nullable ByteBuffer window;
  private long windowStart;
  private long lastMiss;
  private int nearMisses;
  private boolean used;
  private boolean closed;

  public WindowedFile(Path path, long sizeBytes, Budget budget) {
    this.path = path;
    this.sizeBytes = sizeBytes;
    this.budget = budget;
  }

  public Path path() {
    return path;
  }

  /** The size that the file is meant to have. */
  public long sizeBytes() {
    return sizeBytes;
  }

  /** One read, as {@link Reader#read} does it. */
  public void read(long offset, ByteBuffer target, int at, int length) throws IOException {
    try (Reader reader = new Reader()) {
      reader.read(offset, target, at, length);
    }
  }

  /** Several reads of one thread, which share a descriptor. */
  public final class Reader implements AutoCloseable {
    private @Nullable FileChannel channel;

    /**
     * Fills {@code target} from {@code at} on.
     *
     * @throws EOFException if the file has become shorter
     */
    public void read(long offset, ByteBuffer target, int at, int length) throws IOException {
      if (channel != null || length > SMALL_READ_BYTES || !copyMapped(offset, target, at, length)) {
        readFile(offset, target.slice(at, length));
      }
    }

    /** An interrupt is for the task to answer. It must not look like a fault of the file. */
    private void readFile(long offset, ByteBuffer target) throws IOException {
      boolean interrupted = false;
      try {
        while (target.position() < target.capacity()) {
          int done = target.position();
          target.limit(done + Math.min(target.capacity() - done, MAX_READ_BYTES));
          channel = channel != null ? channel : FileChannel.open(path);
          try {
            if (channel.read(target, offset + done) < 0) {
              throw shrank();
            }
          } catch (ClosedByInterruptException e) {
            interrupted |= Thread.interrupted();
            channel = null;
          }
        }
      } finally {
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }

    @Override
    public void close() throws IOException {
      if (channel != null) {
        channel.close();
      }
    }
  }

  private synchronized boolean copyMapped(long offset, ByteBuffer target, int at, int length)
      throws IOException {
    ByteBuffer mapped = window;
    if (mapped == null || offset < windowStart || offset + length > windowStart + mapped.limit()) {
      nearMisses = Math.abs(offset - lastMiss) < WINDOW_BYTES ? nearMisses + 1 : 1;
      lastMiss = offset;
      mapped = nearMisses < MISSES_FOR_A_WINDOW ? null : moveWindow(offset, length);
      if (mapped == null) {
        return false;
      }
    }
    nearMisses = 0;
    used = true;
    if (!MappedBytes.copy(mapped, (int) (offset - windowStart), target, at, length)) {
      throw shrank();
    }
    return true;
  }

  /** The window starts a little before the offset, for tasks that run just behind this one. */
  private @Nullable ByteBuffer moveWindow(long offset, int length) {
    unmap();
    long start = sizeBytes <= WINDOW_BYTES ? 0 : Math.max(0, offset / PAGE_BYTES - 1) * PAGE_BYTES;
    int bytes = (int) Math.min(WINDOW_BYTES, sizeBytes - start);
    if (!closed && offset + length <= sizeBytes && budget.tryReserveMapping(bytes)) {
      try (Reader reader = new Reader()) {
        // A fault on a page that is not cached reads megabytes around it. This reads the window
        // only.
        reader.readFile(start, ByteBuffer.allocate(bytes));
        window = Mappings.map(path, start, bytes, false);
        windowStart = start;
      } catch (IOException e) {
        budget.releaseMapping(bytes); // The plain read meets the cause, if it lies in the file.
      }
    }
    return window;
  }

  private EOFException shrank() {
    return new EOFException(path + " shrank while it was being read");
  }

  /** Unmaps the window unless it has been used since the last call. */
  public synchronized void unmapIfIdle() {
    if (!used) {
      unmap();
    }
    used = false;
  }

  private void unmap() {
    if (window != null) {
      budget.releaseMapping(window.capacity());
      Mappings.free(window);
      window = null;
    }
  }

  /** Reads still work afterwards, but map nothing. */
  @Override
  public synchronized void close() {
    closed = true;
    unmap();
  }
}
