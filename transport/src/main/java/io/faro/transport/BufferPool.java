package io.faro.transport;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A bounded pool of registered buffers of one size. Thread-safe.
 *
 * <p>Work that only runs ahead gets at most half of the buffers. So a caller that needs one now,
 * and gives it back without waiting for anything else, always gets its turn.
 *
 * <p>A buffer that a peer may write belongs to that peer for life. When another peer needs the
 * room, it is deregistered and a new one is made.
 */
public final class BufferPool implements AutoCloseable {
  /** What a buffer is registered for. {@code writer} is the peer that may write it, if any. */
  public record Use(Transport transport, @Nullable Object writer) {}

  /** A borrowed buffer. The borrower calls either {@link #release} or {@link #discard}, once. */
  public final class Buffer {
    private final Use use;
    private final Region region;
    private boolean ahead;
    private long idleSinceNanos;

    private Buffer(Use use, Region region) {
      this.use = use;
      this.region = region;
    }

    public Region region() {
      return region;
    }

    public void release() {
      giveBack(this, true);
    }

    /** For a buffer that a peer might still write: it is deregistered and never used again. */
    public void discard() {
      giveBack(this, false);
    }
  }

  private final int bufferBytes;
  private final int maxBuffers;
  private final ArrayDeque<Buffer> idle = new ArrayDeque<>();
  private int borrowed;
  private int borrowedAhead;
  private boolean closed;

  public BufferPool(int bufferBytes, int maxBuffers) {
    this.bufferBytes = bufferBytes;
    this.maxBuffers = maxBuffers;
  }

  public int bufferBytes() {
    return bufferBytes;
  }

  public synchronized int borrowed() {
    return borrowed;
  }

  /** A buffer for work that can wait, or null if there is none to spare. */
  public synchronized @Nullable Buffer tryAcquire(Use use) {
    if (closed || borrowed == maxBuffers || borrowedAhead >= maxBuffers / 2) {
      return null;
    }
    try {
      return take(use, true);
    } catch (IOException e) {
      // The caller meets the cause in acquire() if it lasts.
      return null;
    }
  }

  /** A buffer that is needed now, or null if none came free within {@code waitMs}. */
  public synchronized @Nullable Buffer acquire(Use use, long waitMs)
      throws IOException, InterruptedException {
    Deadline deadline = Deadline.afterMs(waitMs);
    while (!closed) {
      if (borrowed < maxBuffers) {
        try {
          return take(use, false);
        } catch (IOException e) {
          if (borrowed == borrowedAhead) {
            throw e; // Nothing is sure to come back, so waiting would not help.
          }
        }
      }
      if (deadline.hasPassed()) {
        return null;
      }
      wait(Math.max(1, deadline.remainingMs()));
    }
    throw new IOException("The buffer pool is closed");
  }

  /** Deregisters the buffers that have not been used for this long. */
  public synchronized void trim(long idleMs) {
    long now = System.nanoTime();
    while (!idle.isEmpty() && now - idle.getLast().idleSinceNanos >= idleMs * 1_000_000) {
      idle.removeLast().region.close();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    trim(0);
    notifyAll();
  }

  private Buffer take(Use use, boolean ahead) throws IOException {
    Buffer buffer = findIdle(use);
    if (buffer == null) {
      buffer = create(use);
    }
    buffer.ahead = ahead;
    borrowed++;
    borrowedAhead += ahead ? 1 : 0;
    return buffer;
  }

  private @Nullable Buffer findIdle(Use use) {
    for (Iterator<Buffer> buffers = idle.iterator(); buffers.hasNext(); ) {
      Buffer buffer = buffers.next();
      if (buffer.use.transport() == use.transport()
          && Objects.equals(buffer.use.writer(), use.writer())) {
        buffers.remove();
        return buffer;
      }
    }
    return null;
  }

  private Buffer create(Use use) throws IOException {
    if (borrowed + idle.size() == maxBuffers) {
      idle.removeLast().region.close();
    }
    Access access = use.writer() == null ? Access.LOCAL : Access.REMOTE_WRITE;
    while (true) {
      try {
        return new Buffer(use, use.transport().allocate(bufferBytes, access));
      } catch (IOException e) {
        if (idle.isEmpty()) {
          throw e;
        }
        idle.removeLast().region.close();
      }
    }
  }

  private synchronized void giveBack(Buffer buffer, boolean reusable) {
    borrowed--;
    borrowedAhead -= buffer.ahead ? 1 : 0;
    if (reusable && !closed) {
      buffer.idleSinceNanos = System.nanoTime();
      idle.addFirst(buffer);
    } else {
      buffer.region.close();
    }
    notifyAll();
  }
}
