package io.faro.moe.cpu;

import static java.util.Objects.requireNonNull;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.LayerMath;
import io.faro.moe.backend.ResidentKernel;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Native host memory, and kernels on the common thread pool. Every call has finished when it
 * returns.
 */
public final class CpuBackend implements Backend {
  public static final String NAME = "cpu";
  private static final int COPY_BYTES = 1 << 30;

  /** Sizes by address, for all ranks of this process: malloc itself promises more than there is. */
  private static final Map<Long, Long> ALLOCATED = new HashMap<>();

  private static final AtomicLong ALLOCATED_BYTES = new AtomicLong();

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String description() {
    return "CPU with " + Runtime.getRuntime().availableProcessors() + " cores";
  }

  @Override
  public boolean isGpu() {
    return false;
  }

  @Override
  public String identity() {
    return NAME;
  }

  @Override
  public boolean canReach(String identity, boolean sameProcess) {
    return sameProcess && identity.equals(NAME);
  }

  /**
   * All memory of the host or container that this process does not hold. Other processes are not
   * counted.
   */
  @Override
  public long freeBytes() {
    return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
            .getTotalMemorySize()
        - Runtime.getRuntime().totalMemory()
        - ALLOCATED_BYTES.get();
  }

  @Override
  public long allocate(long bytes) {
    synchronized (ALLOCATED) {
      long address = bytes > freeBytes() ? 0 : Native.malloc(bytes);
      if (address != 0) {
        ALLOCATED.put(address, bytes);
        ALLOCATED_BYTES.addAndGet(bytes);
      }
      return address;
    }
  }

  @Override
  public void free(long address) {
    synchronized (ALLOCATED) {
      ALLOCATED_BYTES.addAndGet(-requireNonNull(ALLOCATED.remove(address)));
    }
    Native.free(address);
  }

  @Override
  public String export(long address) {
    throw unshared();
  }

  @Override
  public long attach(String exported) {
    throw unshared();
  }

  @Override
  public void detach(long address) {
    throw unshared();
  }

  private static IllegalStateException unshared() {
    return new IllegalStateException(
        "CPU ranks in other processes are reached through the transport");
  }

  @Override
  public long pin(ByteBuffer direct) {
    return HostMemory.addressOf(direct);
  }

  @Override
  public void unpin(ByteBuffer direct) {}

  @Override
  public long newStream() {
    return 0;
  }

  @Override
  public void destroyStream(long stream) {}

  @Override
  public void order(long earlier, long later) {}

  @Override
  public void mark(long stream) {}

  @Override
  public void orderAfterMark(long later) {}

  @Override
  public boolean isIdle(long stream) {
    return true;
  }

  @Override
  public void copy(long target, long source, long bytes, long stream) {
    for (long done = 0; done < bytes; done += COPY_BYTES) {
      int count = (int) Math.min(COPY_BYTES, bytes - done);
      HostMemory.view(target + done, count).put(HostMemory.view(source + done, count));
    }
  }

  @Override
  public void copyByKernel(long target, long source, int bytes, long stream) {
    copy(target, source, bytes, stream);
  }

  @Override
  public void fill(long address, long bytes, byte value, long stream) {
    new Pointer(address).setMemory(0, bytes, value);
  }

  @Override
  public void run(KernelJob.Kernel kernel, KernelJob job, long stream) {
    switch (kernel) {
      case LAYOUT -> CpuLayout.run(job);
      case SCATTER -> forEachToken(job, new CpuScatter(job)::token);
      case EXPAND -> forEachToken(job, new CpuScatter(job)::wireRow);
      case REDUCE -> forEachToken(job, token -> CpuGather.token(job, token, Encoding.FP32));
      case GATHER -> forEachToken(job, token -> CpuGather.token(job, token, job.shape.type()));
    }
  }

  @Override
  public LayerMath openLayerMath(Encoding type, long stream) {
    return new CpuLayerMath(type);
  }

  @Override
  public boolean canKeepKernelsResident() {
    return false;
  }

  @Override
  public ResidentKernel openResident(Encoding type) {
    throw new IllegalStateException("A resident kernel needs a GPU");
  }

  @Override
  public boolean isOnlyUserHere() {
    return false;
  }

  @Override
  public boolean hasUsersElsewhere() {
    return true;
  }

  private static void forEachToken(KernelJob job, IntConsumer work) {
    IntStream tokens = IntStream.range(0, job.count);
    ((long) job.count * job.shape.hidden() > 1 << 16 ? tokens.parallel() : tokens).forEach(work);
  }

  @Override
  public void close() {}
}
