package io.faro.moe.backend;

import java.nio.ByteBuffer;

/**
 * One device. Addresses of its memory and of host memory are in one space. Work on a stream runs in
 * order, and perhaps after the call has returned. Thread-safe.
 */
public interface Backend extends AutoCloseable {
  /** "cpu" or "cuda". */
  String name();

  String description();

  boolean isGpu();

  /** Equal for the same device in any process of a host. */
  String identity();

  /** Whether kernels here can use the memory of another device of this host. */
  boolean canReach(String identity, boolean sameProcess);

  long freeBytes();

  /** Returns 0 if there is no room. */
  long allocate(long bytes);

  void free(long address);

  /** What another process passes to {@link #attach}. */
  String export(long address);

  long attach(String exported);

  void detach(long address);

  /** Makes host memory fit for fast copies, and returns the address that kernels reach it by. */
  long pin(ByteBuffer direct);

  void unpin(ByteBuffer direct);

  long newStream();

  void destroyStream(long stream);

  /** Work that is put on {@code later} from now on waits for all that is on {@code earlier} now. */
  void order(long earlier, long later);

  /** Remembers what is on a stream now, in place of the last mark. */
  void mark(long stream);

  /** Work that is put on {@code later} from now on waits for what was marked. */
  void orderAfterMark(long later);

  boolean isIdle(long stream);

  void copy(long target, long source, long bytes, long stream);

  /** The same by a kernel's own loads and stores, which can fail where a copy engine works. */
  void copyByKernel(long target, long source, int bytes, long stream);

  void fill(long address, long bytes, byte value, long stream);

  void run(KernelJob.Kernel kernel, KernelJob job, long stream);

  /** The caller closes it before the back end. */
  LayerMath openLayerMath(Encoding type, long stream);

  boolean canKeepKernelsResident();

  /** The caller closes it before the back end. */
  ResidentKernel openResident(Encoding type);

  /** Whether no other back end in this process has the device open. It makes no native call. */
  boolean isOnlyUserHere();

  /** Whether another process is known to use the device now. */
  boolean hasUsersElsewhere();

  /** Frees what the back end holds itself. Memory can still be freed afterwards. */
  @Override
  void close();
}
