package io.faro.moe.exchange.path;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Pinned host memory for the small tables on their way to or from the device. Before them lies the
 * fault word, in which kernels report an invalid expert id.
 */
public final class HostTable implements AutoCloseable {
  private static final int FAULT_BYTES = 8;

  private final Shape shape;
  private final Backend backend;
  private final ByteBuffer memory;
  private final ByteBuffer table;
  private final long faultOnDevice;

  public HostTable(Shape shape, Backend backend) {
    this.shape = shape;
    this.backend = backend;
    memory =
        HostMemory.wholePages(
            FAULT_BYTES + Math.max(8 * shape.bins(), shape.ranks() * KernelJob.PEER_BYTES));
    table =
        memory.slice(FAULT_BYTES, memory.capacity() - FAULT_BYTES).order(ByteOrder.nativeOrder());
    faultOnDevice = backend.pin(memory);
  }

  /** Positioned at its start. */
  public ByteBuffer bytes() {
    return table.clear();
  }

  /** For copies. */
  public long address() {
    return HostMemory.addressOf(memory) + FAULT_BYTES;
  }

  /** For kernels. */
  long addressOnDevice() {
    return faultOnDevice + FAULT_BYTES;
  }

  long faultOnDevice() {
    return faultOnDevice;
  }

  /** The size of the bases and offsets that say where a rank's rows go. */
  int placementBytes(int rank) {
    return 4 * (shape.experts() + shape.expertsOf(rank) + 1);
  }

  /** What a kernel has reported since the last call, if anything. */
  public @Nullable String takeFault() {
    long fault = memory.getLong(0);
    if (fault == 0) {
      return null;
    }
    memory.putLong(0, 0);
    return "Token %s chooses expert %s, but the ids are 0 to %s, or -1 for none"
        .formatted(((fault >>> 32) - 1) / shape.topK(), (int) fault, shape.experts() - 1);
  }

  public void raiseFault() {
    String fault = takeFault();
    if (fault != null) {
      throw new IllegalArgumentException(fault);
    }
  }

  @Override
  public void close() {
    backend.unpin(memory);
  }
}
