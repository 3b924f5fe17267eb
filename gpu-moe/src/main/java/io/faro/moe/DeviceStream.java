package io.faro.moe;

import java.io.IOException;

/** A queue of work on a rank's device. On the CPU, work is done before its call returns. */
public final class DeviceStream implements AutoCloseable {
  private final MoeContext context;
  private final long handle;
  private final boolean owned;
  private boolean closed;

  DeviceStream(MoeContext context, long handle, boolean owned) {
    this.context = context;
    this.handle = handle;
    this.owned = owned;
  }

  /** The CUstream, for your own kernels and libraries. */
  public long handle() {
    if (closed || context.isClosed()) {
      throw new IllegalStateException("The stream has been closed");
    }
    return handle;
  }

  /** Later work on this stream waits for what is on {@code producer} now. The host does not. */
  public void waitFor(DeviceStream producer) {
    context.backend.order(producer.handle(), handle());
  }

  /**
   * Waits until the stream's work is done.
   *
   * @throws IllegalArgumentException if a lone rank has dispatched an invalid expert id
   */
  public void synchronize() throws IOException {
    context.resources.synchronize(handle());
  }

  /** Waits for the stream's work. Close a wrapped stream before you destroy what it wraps. */
  @Override
  public void close() throws IOException {
    if (!closed && !context.isClosed()) {
      closed = true;
      try {
        context.resources.retire(handle);
      } finally {
        if (context.disown(this)) {
          destroy();
        }
      }
    }
  }

  boolean isOpenIn(MoeContext user) {
    return user == context && !closed;
  }

  void destroy() {
    if (owned) {
      context.backend.destroyStream(handle);
    }
  }
}
