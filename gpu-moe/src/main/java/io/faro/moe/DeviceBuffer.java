package io.faro.moe;

import io.faro.moe.backend.HostMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Memory on a rank's device: native memory on the CPU. It belongs to its context, which frees it
 * when it closes; {@link #close} frees an allocated buffer sooner.
 */
public final class DeviceBuffer implements AutoCloseable {
  private static final int BOUNCE_BYTES = 16 << 20;

  final MoeContext context;
  private final long address;
  private final long sizeBytes;
  private final DeviceBuffer whole;
  private boolean closed;

  DeviceBuffer(MoeContext context, long address, long sizeBytes, @Nullable DeviceBuffer whole) {
    this.context = context;
    this.address = address;
    this.sizeBytes = sizeBytes;
    this.whole = whole == null ? this : whole;
  }

  /** For your own kernels and libraries. */
  public long address() {
    if (isFreed()) {
      throw new IllegalStateException("The buffer has been freed");
    }
    return address;
  }

  boolean isFreed() {
    return whole.closed || context.isClosed();
  }

  public long sizeBytes() {
    return sizeBytes;
  }

  /** A view, which is valid as long as this buffer is. */
  public DeviceBuffer slice(long offsetBytes, long lengthBytes) {
    return new DeviceBuffer(
        context,
        address() + Objects.checkFromIndexSize(offsetBytes, lengthBytes, sizeBytes),
        lengthBytes,
        whole);
  }

  /**
   * Copies what remains of {@code source} to the start, after the stream's earlier work, and waits
   * for that.
   */
  public void write(ByteBuffer source, DeviceStream stream) throws IOException {
    transfer(source, true, stream);
  }

  /**
   * Fills what remains of {@code target} from the start, after the stream's earlier work. Its
   * position stays.
   */
  public void read(ByteBuffer target, DeviceStream stream) throws IOException {
    if (target.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    transfer(target, false, stream);
  }

  /** All of the buffer, little-endian. */
  public ByteBuffer read(DeviceStream stream) throws IOException {
    ByteBuffer all = ByteBuffer.allocate(Math.toIntExact(sizeBytes)).order(ByteOrder.LITTLE_ENDIAN);
    read(all, stream);
    return all;
  }

  public void fill(byte value, DeviceStream stream) {
    context.backend.fill(address(), sizeBytes, value, stream.handle());
  }

  /** Starts to copy all of {@code source} to the start of this buffer. */
  public void copyFrom(DeviceBuffer source, DeviceStream stream) {
    Objects.checkFromIndexSize(0, source.sizeBytes, sizeBytes);
    context.backend.copy(address(), source.address(), source.sizeBytes, stream.handle());
  }

  private void transfer(ByteBuffer host, boolean upload, DeviceStream stream) throws IOException {
    int length = host.remaining();
    Objects.checkFromIndexSize(0, length, sizeBytes);
    if (host.isDirect()) {
      long hostAddress = HostMemory.addressOf(host) + host.position();
      // A copy from memory that is not pinned would wait for the stream without a deadline.
      stream.synchronize();
      try {
        context.backend.copy(
            upload ? address() : hostAddress,
            upload ? hostAddress : address(),
            length,
            stream.handle());
        stream.synchronize();
      } finally {
        java.lang.ref.Reference.reachabilityFence(host);
      }
      return;
    }
    for (int done = 0, count; done < length; done += count) {
      count = Math.min(BOUNCE_BYTES, length - done);
      ByteBuffer bounce = context.bounce(count);
      if (upload) {
        bounce.put(0, host, host.position() + done, count);
      }
      slice(done, count).transfer(bounce, upload, stream);
      if (!upload) {
        host.put(host.position() + done, bounce, 0, count);
      }
    }
  }

  /** Frees a buffer that came from {@link MoeContext#allocate}. No work on it may be pending. */
  @Override
  public void close() {
    if (context.disown(this)) {
      closed = true;
      context.backend.free(address);
    }
  }
}
