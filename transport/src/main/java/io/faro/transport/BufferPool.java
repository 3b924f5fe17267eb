package io.faro.transport;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * A bounded pool of registered buffers of one size. Thread-safe.
 *
 * <p>Work that only runs ahead gets at most half of the buffers. So a caller that needs one now,
 * and gives it back without waiting for anything else, always gets its turn.
 *
 * <p>No borrower registers memory, and nothing is registered under the pool's lock. A background
 * thread keeps as many buffers ready as are in use.
 */
public final class BufferPool implements AutoCloseable {
  private static final int LEAST_SPARE = 2;
  private static final int PREPARED = 8;
  private static final long PAUSE_AFTER_FAILURE_MS = 1000;
  private static final long WAIT_SLICE_MS = 20;

  /**
   * A borrowed buffer. The borrower calls either {@link #release} or {@link #releaseAfterWrite},
   * once.
   */
  public final class Buffer {
    private final Transport transport;
    private final Region region;
    private boolean ahead;
    private long idleSinceNanos;

    private Buffer(Transport transport, Region region) {
      this.transport = transport;
      this.region = region;
    }

    public Region region() {
      return region;
    }

    public void release() {
      giveBack(this, true);
    }

    /**
     * Gives it back once a peer has confirmed the WRITE that it was asked for, or was never asked.
     * The target of a WRITE gets no completion, so after any other failure the WRITE could still
     * land. The buffer is then deregistered and never used again.
     */
    public void releaseAfterWrite(CompletableFuture<?> confirmed) {
      var unused =
          confirmed.whenComplete(
              (ignored, failure) -> {
                Throwable cause =
                    failure instanceof CompletionException ? failure.getCause() : failure;
                giveBack(this, failure == null || cause instanceof ConnectionLimitException);
              });
    }
  }

  private final int bufferBytes;
  private final int maxBuffers;
  private final Access access;
  private final Executor background;

  /** The most recently used come first. */
  private final IdentityHashMap<Transport, ArrayDeque<Buffer>> idle = new IdentityHashMap<>();

  private final Set<Transport> filling = Collections.newSetFromMap(new IdentityHashMap<>());

  /** It includes those that are being registered or deregistered. */
  private int buffers;

  private int borrowed;
  private int borrowedAhead;
  private @Nullable IOException lastFailure;
  private Deadline fillAgainAt = Deadline.afterMs(0);
  private boolean closed;

  public BufferPool(int bufferBytes, int maxBuffers, Access access, Executor background) {
    this.bufferBytes = bufferBytes;
    this.maxBuffers = maxBuffers;
    this.access = access;
    this.background = background;
  }

  public int bufferBytes() {
    return bufferBytes;
  }

  public int maxBuffers() {
    return maxBuffers;
  }

  public synchronized int borrowed() {
    return borrowed;
  }

  /** Has some buffers registered for transfers that will soon start. */
  public void prepare(Transport transport) {
    fillInBackground(transport, PREPARED, false);
  }

  /** A buffer for work that can wait, or null if there is none to spare. */
  public @Nullable Buffer tryAcquire(Transport transport) {
    Buffer buffer;
    synchronized (this) {
      if (borrowedAhead >= maxBuffers / 2) {
        return null;
      }
      buffer = take(transport, true);
    }
    fillInBackground(transport, LEAST_SPARE, false);
    return buffer;
  }

  /** A buffer that is needed now, or null if none came free within {@code waitMs}. */
  @SuppressWarnings("ReferenceEquality") // Each failure is a new object.
  public @Nullable Buffer acquire(Transport transport, long waitMs)
      throws IOException, InterruptedException {
    Deadline deadline = Deadline.afterMs(waitMs);
    IOException earlier;
    Buffer buffer;
    synchronized (this) {
      earlier = lastFailure;
      buffer = take(transport, false);
    }
    while (buffer == null) {
      fillInBackground(transport, LEAST_SPARE, true);
      synchronized (this) {
        if (idleOf(transport).isEmpty() && !closed && !deadline.hasPassed()) {
          wait(WAIT_SLICE_MS);
        }
        buffer = take(transport, false);
        if (buffer != null) {
          break;
        } else if (closed) {
          throw new IOException("The buffer pool is closed");
        } else if (lastFailure != null && lastFailure != earlier && borrowed == borrowedAhead) {
          // Nothing is sure to come back, so waiting would not help.
          throw new IOException(lastFailure.getMessage(), lastFailure);
        } else if (deadline.hasPassed()) {
          return null;
        }
      }
    }
    fillInBackground(transport, LEAST_SPARE, false);
    return buffer;
  }

  private ArrayDeque<Buffer> idleOf(Transport transport) {
    return idle.computeIfAbsent(transport, unused -> new ArrayDeque<>());
  }

  private @Nullable Buffer take(Transport transport, boolean ahead) {
    Buffer buffer = idleOf(transport).pollFirst();
    if (buffer != null) {
      buffer.ahead = ahead;
      borrowed++;
      borrowedAhead += ahead ? 1 : 0;
    }
    return buffer;
  }

  private void fillInBackground(Transport transport, int leastSpare, boolean isAwaited) {
    synchronized (this) {
      boolean canGrow = buffers < maxBuffers || (idleOf(transport).isEmpty() && buffers > borrowed);
      if (!canGrow
          || !isShort(transport, leastSpare)
          || !(isAwaited || fillAgainAt.hasPassed())
          || !filling.add(transport)) {
        return;
      }
    }
    try {
      background.execute(() -> fill(transport, leastSpare));
    } catch (RejectedExecutionException e) {
      close();
    }
  }

  private boolean isShort(Transport transport, int leastSpare) {
    return !closed && idleOf(transport).size() < Math.max(leastSpare, borrowed);
  }

  private void fill(Transport transport, int leastSpare) {
    try {
      boolean goOn = true;
      while (goOn) {
        goOn = addBuffer(transport, leastSpare) || displaceFor(transport);
      }
    } finally {
      synchronized (this) {
        filling.remove(transport);
        notifyAll();
      }
    }
  }

  private boolean addBuffer(Transport transport, int leastSpare) {
    synchronized (this) {
      if (buffers == maxBuffers || !isShort(transport, leastSpare)) {
        return false;
      }
      buffers++;
    }
    try {
      keepOrFree(new Buffer(transport, transport.allocate(bufferBytes, access)));
      return true;
    } catch (IOException e) {
      synchronized (this) {
        buffers--;
        fillAgainAt = Deadline.afterMs(PAUSE_AFTER_FAILURE_MS);
        lastFailure = buffers > borrowed ? lastFailure : e;
      }
      return false;
    }
  }

  /** A transport without an idle buffer gets the place of another's. */
  private boolean displaceFor(Transport transport) {
    Optional<Buffer> displaced;
    synchronized (this) {
      displaced =
          idleOf(transport).isEmpty()
              ? idle.values().stream()
                  .filter(each -> !each.isEmpty())
                  .findAny()
                  .map(ArrayDeque::removeLast)
              : Optional.empty();
    }
    displaced.ifPresent(this::free);
    return displaced.isPresent();
  }

  private void giveBack(Buffer buffer, boolean reusable) {
    if (!reusable) {
      free(buffer);
    }
    synchronized (this) {
      borrowed--;
      borrowedAhead -= buffer.ahead ? 1 : 0;
      if (!reusable || keep(buffer)) {
        return;
      }
    }
    free(buffer);
  }

  private void keepOrFree(Buffer buffer) {
    if (!keep(buffer)) {
      free(buffer);
    }
  }

  private synchronized boolean keep(Buffer buffer) {
    if (!closed) {
      buffer.idleSinceNanos = System.nanoTime();
      idleOf(buffer.transport).addFirst(buffer);
      notifyAll();
    }
    return !closed;
  }

  private void free(Buffer buffer) {
    buffer.region.close();
    synchronized (this) {
      buffers--;
      notifyAll();
    }
  }

  /** Deregisters the buffers that have not been used for this long. */
  public void trim(long idleMs) {
    List<Buffer> unused = new ArrayList<>();
    synchronized (this) {
      long now = System.nanoTime();
      for (ArrayDeque<Buffer> each : idle.values()) {
        while (!each.isEmpty() && now - each.getLast().idleSinceNanos >= idleMs * 1_000_000) {
          unused.add(each.removeLast());
        }
      }
    }
    unused.forEach(this::free);
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      notifyAll();
    }
    trim(0);
  }
}
