package io.faro.moe;

import io.faro.moe.backend.HostMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Pinned host memory, within the JVM's limit on direct memory. Close it after its copies. */
public final class HostBuffer implements AutoCloseable {
  private final MoeContext context;
  private final ByteBuffer pages;
  private final int sizeBytes;
  private boolean closed;

  HostBuffer(MoeContext context, int sizeBytes) {
    this.context = context;
    this.sizeBytes = sizeBytes;
    pages = HostMemory.wholePages(sizeBytes);
    context.backend.pin(pages);
  }

  /** A new little-endian view of all of it. */
  public ByteBuffer bytes() {
    return pages.slice(0, sizeBytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Starts to copy this buffer's first bytes to the start of {@code target}. */
  public void upload(DeviceBuffer target, long bytes, DeviceStream stream) {
    target.copyFrom(first(bytes), stream);
  }

  /** Starts to copy the first bytes of {@code source} to the start of this buffer. */
  public void download(DeviceBuffer source, long bytes, DeviceStream stream) {
    first(bytes).copyFrom(source.slice(0, bytes), stream);
  }

  private DeviceBuffer first(long bytes) {
    return context.wrap(HostMemory.addressOf(pages), sizeBytes).slice(0, bytes);
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      if (context.resources.isAbandoned()) {
        HostMemory.keepForever(this);
      } else {
        context.backend.unpin(pages);
      }
    }
  }
}
